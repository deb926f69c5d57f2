head_sources += files(
  'attempt.c',
  'client.c',
  'kv.c',
  'lease.c',
  'url.c',
)
