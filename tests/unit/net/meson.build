unit_tests += {'net': []}
