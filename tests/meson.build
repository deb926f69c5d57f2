check = dependency('check', required: get_option('tests'))
if not check.found()
  subdir_done()
endif

subdir('unit')
subdir('fuzz')
subdir('sim')
subdir('system')

# These run only when asked for, with --suite.
add_test_setup('usual', exclude_suites: ['soak', 'system-threaded'], is_default: true)
