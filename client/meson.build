client_sources = files(
  'local.c',
  'muster.h',
)

client_lib = static_library('client', client_sources,
  dependencies: common,
  implicit_include_directories: false,
  gnu_symbol_visibility: 'hidden',
)
client = declare_dependency(link_with: client_lib, dependencies: common)

subdir('cli')
