unit_tests += {'cli': ['cli_local', 'cli_output', 'cli_table']}
threaded += ['cli_local']
