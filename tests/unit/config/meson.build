unit_tests += {'config': []}
