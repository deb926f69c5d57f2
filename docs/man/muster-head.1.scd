muster-head(1)

# NAME

muster-head - keep the roll of a Muster cluster

; help

# SEVERAL HEADS

Heads that have the same *--store* etcd://... are one cluster. One leads, and the
others send clients to it. If it fails, another takes over after *--term*. Give
each its own *--advertise*, and all the same *--tls*. To move a cluster between
SQLite and etcd, use *muster backup* and *--restore*.

# SIGNALS

SIGTERM and SIGINT stop the head, and SIGHUP makes it take up a changed
configuration file. Neither costs a node its life. A leader that stops hands
over at once.

# FILES

_/etc/muster/head.yaml_
	The settings of _muster-head.service_, with the long options as keys.

_/var/lib/muster/head/_
	The cluster's identity, history and join files. Whoever can read a join file
	has its role. With etcd, only the join files are here.

# EXIT STATUS

0 it was stopped; 1 it could not start; 2 a bad flag or file.

# SEE ALSO

*muster*(1), *muster-agent*(1)
