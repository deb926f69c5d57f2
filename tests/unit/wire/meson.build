unit_tests += {'wire': []}
