check = dependency('check', required: get_option('tests'))
if not check.found()
  subdir_done()
endif

# The simulation's store, which the unit tests hold to the same contract as the real one.
memory_store = static_library('memory_store', 'sim/world/memory_store.c', dependencies: head)

subdir('unit')
subdir('bench')
subdir('fuzz')
subdir('sim')
subdir('system')

# These run only when asked for, with --suite.
add_test_setup('usual', exclude_suites: ['soak', 'system-threaded'], is_default: true)
