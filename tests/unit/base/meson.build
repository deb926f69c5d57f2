unit_tests += {'base': ['files', 'log', 'text', 'times']}
threaded += ['log']
