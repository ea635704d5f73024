executable('job', 'job.c', dependencies: [scenario, cc.find_library('m')])
executable('parse_only', 'parse_only.c', dependencies: jansson)

# fuzz.py builds these with clang. Here they only get their flags for the lint and for editors.
static_library('fuzz_targets', 'fuzz_profile.c', 'fuzz_settings.c',
  include_directories: source_include, dependencies: jansson, build_by_default: false)
