scdoc = find_program('scdoc', native: true, required: get_option('man'))
# Making a page runs its program, which a sanitizer's runtime may crash on some kernels.
if not scdoc.found() or not meson.can_run_host_binaries() or get_option('b_sanitize') != 'none'
  subdir_done()
endif

foreach program : programs
  custom_target(program.name() + '.1',
    input: program.name() + '.1.scd',
    output: program.name() + '.1',
    command: [find_program('render.py'), scdoc, program, '@INPUT@'],
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man1',
  )
endforeach
