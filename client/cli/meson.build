cli_sources = files(
  'ask.c',
  'commands.c',
  'commands/backup.c',
  'commands/deaths.c',
  'commands/drain.c',
  'commands/events.c',
  'commands/forget.c',
  'commands/leases.c',
  'commands/leave.c',
  'commands/node.c',
  'commands/nodes.c',
  'commands/place.c',
  'commands/release.c',
  'commands/rotate.c',
  'commands/self.c',
  'commands/status.c',
  'commands/wait.c',
  'commands/watch.c',
  'flags.c',
  'holding.c',
  'job.c',
  'notices.c',
  'show/event_table.c',
  'show/lease_tables.c',
  'show/node_tables.c',
  'show/output.c',
  'show/table.c',
  'show/width.c',
  'show/words.c',
)

cli_lib = static_library('cli', cli_sources, dependencies: client)
cli = declare_dependency(link_with: cli_lib, dependencies: client)

programs += executable('muster', 'main.c', dependencies: cli, install: true)
