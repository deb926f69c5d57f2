unit_tests += {'store': ['backup', 'store', 'store_disk', 'store_etcd', 'store_lanes', 'store_open']}
threaded += ['store_lanes']
