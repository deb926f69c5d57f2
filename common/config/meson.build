common_sources += files(
  'bookmark_file.c',
  'join_file.c',
  'label_file.c',
  'option_value.c',
  'options.c',
  'options_file.c',
  'options_help.c',
  'state_dir.c',
  'text_file.c',
  'text_list.c',
  'yaml_hints.c',
  'yaml_tree.c',
)
