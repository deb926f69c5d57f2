unit_tests += {
  'config': ['join_file', 'label_file', 'options', 'options_file', 'state_dir', 'yaml_tree'],
}
