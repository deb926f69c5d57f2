agent_sources = files(
  'agent.c',
  'answers.c',
  'bookmark.c',
  'command.c',
  'deaths.c',
  'detect.c',
  'detect_gpu.c',
  'drains.c',
  'exit_limit.c',
  'exit_report.c',
  'hook.c',
  'joining.c',
  'labelling.c',
  'local.c',
  'oom.c',
  'own_drain.c',
  'reload.c',
  'settings.c',
  'signals.c',
  'sysfs.c',
)

agent_lib = static_library('agent', agent_sources, dependencies: client)
agent = declare_dependency(link_with: agent_lib, dependencies: client)

executable('muster-agent', 'main.c', dependencies: agent, install: true)
