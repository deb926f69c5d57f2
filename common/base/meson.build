common_sources += files(
  'alloc.c',
  'buf.c',
  'clock.c',
  'error.c',
  'files.c',
  'log.c',
  'random.c',
  'text.c',
  'thread.c',
  'times.c',
)
