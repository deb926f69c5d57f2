unit_tests += {'agent': ['detect', 'labelling', 'settings']}
