if cmocka.found()
  foreach name : ['figure', 'histogram', 'kernel_label', 'prometheus', 'settings',
                  'stream_tail', 'table', 'text', 'trace_json']
    test(name, executable(name, name + '.c', link_with: core, include_directories: source_include,
                          dependencies: [cmocka, threads]),
         suite: 'unit', timeout: 120)
  endforeach
endif
