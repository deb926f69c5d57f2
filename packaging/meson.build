unit_values = {
  'bindir': get_option('prefix') / get_option('bindir'),
  'common': import('fs').read('systemd/common.conf'),
}
foreach name : ['muster-agent', 'muster-autoscaler', 'muster-head']
  configure_file(
    input: 'systemd' / name + '.service.in',
    output: name + '.service',
    configuration: unit_values,
    install_dir: get_option('unit_dir'),
  )
endforeach
# One each, since either may be packaged without the other.
foreach name : ['muster-agent', 'muster-head']
  install_data('systemd/sysusers.conf', rename: name + '.conf', install_dir: 'lib/sysusers.d')
endforeach
install_data('systemd/muster-join.path', 'systemd/muster-join.service',
  install_dir: get_option('unit_dir'),
)

# An installation elsewhere, as in a home folder, leaves /etc alone.
if get_option('prefix') in ['/usr', '/usr/local']
  meson.add_install_script('install-config', files('../config/agent.yaml', '../config/head.yaml'))
endif

install_data('completion/muster.bash',
  rename: 'muster',
  install_dir: get_option('datadir') / 'bash-completion/completions',
)
install_data('completion/muster.zsh',
  rename: '_muster',
  install_dir: get_option('datadir') / 'zsh/site-functions',
)
