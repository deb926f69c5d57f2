common_sources += files(
  'address.c',
  'conn.c',
  'dial.c',
  'frames.c',
  'listener.c',
  'lookup.c',
  'loop.c',
  'net.c',
  'notify.c',
  'stream.c',
  'timers.c',
  'worker.c',
)
