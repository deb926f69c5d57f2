head_sources += files(
  'attempt.c',
  'client.c',
  'kv.c',
  'lease.c',
  'login.c',
  'url.c',
)
