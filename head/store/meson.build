head_sources += files(
  'backup.c',
  'batch.c',
  'restore.c',
  'sqlite/db.c',
  'sqlite/draft.c',
  'sqlite/inspect.c',
  'sqlite/lanes.c',
  'sqlite/sql.c',
  'sqlite/wal.c',
  'store.c',
)
