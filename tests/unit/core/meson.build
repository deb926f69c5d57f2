unit_tests += {'core': []}
