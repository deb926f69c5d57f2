unit_tests += {'label': ['index', 'labels', 'resources', 'selector']}
threaded += ['labels']
