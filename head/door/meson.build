head_sources += files(
  'certificate.c',
  'door.c',
  'tls.c',
)
