unit_tests += {'label': []}
