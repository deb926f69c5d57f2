common_sources = []
subdir('base')
subdir('config')
subdir('label')
subdir('net')
subdir('place')
subdir('process')
subdir('wire')

common_deps = [threads, libm, nng, msgpack, yaml, jansson]
common_lib = static_library('common', common_sources,
  include_directories: root,
  implicit_include_directories: false, # or common/limits.h would hide <limits.h>
  dependencies: common_deps,
  gnu_symbol_visibility: 'hidden',
)
common = declare_dependency(link_with: common_lib, include_directories: root, dependencies: common_deps)
