sim_lib = static_library('sim',
  'checks/access.c',
  'checks/agents.c',
  'checks/amendments.c',
  'checks/causes.c',
  'checks/doubts.c',
  'checks/drains.c',
  'checks/groups.c',
  'checks/healing.c',
  'checks/health.c',
  'checks/labels.c',
  'checks/leases.c',
  'checks/log.c',
  'checks/reasons.c',
  'checks/rulings.c',
  'checks/rollbacks.c',
  'checks/timing.c',
  'checks/troubles.c',
  'checks/truth.c',
  'checks/watches.c',
  'faults.c',
  'seed.c',
  'world/agent.c',
  'world/ailments.c',
  'world/cloud.c',
  'world/disk.c',
  'world/errands.c',
  'world/head.c',
  'world/lanes.c',
  'world/machine.c',
  'world/network.c',
  'world/process.c',
  'world/watcher.c',
  'world/witness.c',
  'world/world.c',
  link_with: memory_store,
  dependencies: [agent, head],
)
sim = declare_dependency(link_with: sim_lib, dependencies: [agent, head])

simulate = executable('simulate', 'main.c', dependencies: sim)
test('soak-seeds', simulate, args: ['1', '100000'], suite: 'soak', timeout: 7200)

# The short form sees that every check has a bug, and plants one.
plant = find_program('plant.py')
build_root = meson.project_build_root()
if get_option('b_sanitize') == 'none'
  test('planted', plant, args: [build_root, 'final'], depends: simulate, suite: 'unit', timeout: 600)
endif
test('soak-planted', plant, args: build_root, depends: simulate, suite: 'soak', timeout: 7200)

foreach name : ['enrolment', 'health', 'parts', 'quick_nodes', 'scenarios', 'seeds']
  program = executable('test_' + name, 'test_' + name + '.c',
    link_with: unit_main,
    dependencies: [sim, check],
  )
  test(name == 'health' ? 'health-scenarios' : name, program, suite: 'unit', timeout: 600)
endforeach
