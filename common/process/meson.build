common_sources += files(
  'children.c',
  'daemon.c',
  'environment.c',
  'hook.c',
  'signal_fd.c',
  'tether.c',
)
