unit_tests += {'store': []}
