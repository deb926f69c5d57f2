common_sources += files(
  'demand.c',
  'explain.c',
  'hints.c',
  'host.c',
  'place.c',
)
