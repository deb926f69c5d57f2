common_sources += files(
  'address.c',
  'conn.c',
  'dial.c',
  'frames.c',
  'listener.c',
  'lookup.c',
  'loop.c',
  'net.c',
  'stream.c',
  'thread.c',
  'timers.c',
  'worker.c',
)
