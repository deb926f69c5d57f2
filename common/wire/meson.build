common_sources += files(
  'account.c',
  'decode.c',
  'encode.c',
  'event.c',
  'json.c',
  'lease.c',
  'message.c',
  'node.c',
  'shape.c',
  'targets.c',
  'view.c',
)
