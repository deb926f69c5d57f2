agent_sources = files(
  'detect.c',
  'detect_gpu.c',
  'labelling.c',
  'settings.c',
  'sysfs.c',
)

agent_lib = static_library('agent', agent_sources, dependencies: common)
agent = declare_dependency(link_with: agent_lib, dependencies: common)
