unit_tests += {'place': ['place']}
