unit_tests += {'core': ['verdict']}
