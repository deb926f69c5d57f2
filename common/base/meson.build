common_sources += files(
  'alloc.c',
  'buf.c',
  'clock.c',
  'error.c',
  'random.c',
)
