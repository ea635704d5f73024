# nvml.h comes from NVIDIA's Python package, which scripts/test installs. The library lies in a
# folder of its own, so that only the runs that ask for it find an NVML.
nvml_header = run_command('sh', '-c', 'ls "$0"/.deps/venv/lib/*/site-packages/nvidia/cu13/include/nvml.h',
                          meson.project_source_root(), check: false)
has_nvml_header = nvml_header.returncode() == 0
if has_nvml_header
  nvml_folder = import('fs').parent(nvml_header.stdout().split('\n')[0])
  nvml_headers = declare_dependency(compile_args: ['-idirafter', nvml_folder],
                                    include_directories: '.')
  sim_nvml = shared_library('nvidia-ml', 'nvml.c', soversion: '1', link_args: sim_link_args,
                            dependencies: [nvml_headers, threads])
endif
