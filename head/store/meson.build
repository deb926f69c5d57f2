head_sources += files(
  'batch.c',
)
