unit_tests += {'agent': ['bookmark', 'detect', 'exit_report', 'labelling', 'notice', 'settings']}
threaded += ['bookmark']
