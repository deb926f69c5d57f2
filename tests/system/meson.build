python = run_command(meson.project_source_root() / 'scripts/find-python', check: false)
if python.returncode() != 0
  assert(not get_option('tests').enabled(), python.stderr())
  warning('no system tests: ' + python.stderr())
  subdir_done()
endif

# Most of these tests only wait, so many more run at once than there are cores.
crowd = ['-n', '8']
runs = {
  'system': ['system', 'not soak and not alone', crowd],
  'system-alone': ['system', 'not soak and alone', []],
  'system-threaded': ['system-threaded', 'threaded and not soak', crowd],
  'soak': ['soak', 'soak and not alone', crowd],
  'soak-alone': ['soak', 'soak and alone', []],
}
foreach name, run : runs
  test(name, find_program('run'),
    args: [
      meson.project_build_root(), get_option('prefix') / get_option('bindir'),
      python.stdout().strip(), '-m', run[1], run[2],
      '--junit-xml', meson.project_build_root() / 'results' / name + '.xml',
    ],
    suite: run[0],
    is_parallel: run[2] == crowd,
    priority: run[2] == crowd ? 1 : -1,
    timeout: run[0] == 'soak' ? 7200 : 1200,
  )
endforeach
