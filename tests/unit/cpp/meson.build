if not add_languages('cpp', native: false, required: get_option('tests'))
  subdir_done()
endif

# Optimizing it would take several times as long as all its tests.
cpp_options = ['cpp_std=c++17', 'optimization=0', 'debug=false', 'warning_level=3']
cpp_args = ['-Wconversion', '-Wshadow', '-g1', '-fno-sanitize-recover=all', '-U_FORTIFY_SOURCE']

cluster = static_library('cpp_cluster', 'cluster.c', '../main.c',
  include_directories: root,
  dependencies: check,
  c_args: '-DHEAD_PROGRAM="@0@"'.format(muster_head.full_path()),
)
program = executable('test_cpp', 'test_cpp.cpp',
  include_directories: [root, installed_headers],
  link_with: [cluster, libmuster],
  dependencies: [check, threads],
  override_options: cpp_options,
  cpp_args: cpp_args,
)
test('cpp', program, depends: muster_head, suite: ['unit', 'threaded'], timeout: 300)

# The system tests build the examples as a user does. These rules tell clang-tidy how.
foreach language : ['c', 'cpp']
  executable('example_' + language, meson.project_source_root() / 'examples/example.' + language,
    include_directories: installed_headers,
    link_with: libmuster,
    override_options: cpp_options,
    build_by_default: false,
  )
endforeach
