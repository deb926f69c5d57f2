net_tests = ['address', 'conn', 'door', 'listener', 'loop', 'tls', 'worker']
unit_tests += {'net': net_tests}
threaded += net_tests
