unit_tests += {'agent': ['bookmark', 'detect', 'exit_report', 'labelling', 'settings']}
threaded += ['bookmark']
