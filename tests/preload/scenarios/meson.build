foreach name : ['causes', 'copies', 'cupti', 'hangs', 'lengths', 'loops', 'sampling', 'steady',
                'views']
  executable(name, name + '.c', dependencies: scenario)
endforeach
