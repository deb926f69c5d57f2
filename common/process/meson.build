common_sources += files(
  'children.c',
  'environment.c',
  'tether.c',
)
