head_sources = files(
  'endpoint.c',
  'history.c',
  'home.c',
  'serve.c',
  'server.c',
  'settings.c',
)
subdir('core')
subdir('door')
subdir('store')

head_lib = static_library('head', head_sources, dependencies: [common, sqlite, openssl])
head = declare_dependency(link_with: head_lib, dependencies: [common, sqlite, openssl])

muster_head = executable('muster-head', 'main.c', dependencies: head, install: true)
programs += muster_head

subdir('autoscaler')
subdir('dashboard')
