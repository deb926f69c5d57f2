unit_tests += {'base': []}
