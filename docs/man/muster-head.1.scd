muster-head(1)

# NAME

muster-head - keep the roll of a Muster cluster

; help

# SIGNALS

SIGTERM and SIGINT stop the head, and SIGHUP makes it take up a changed
configuration file. Neither costs a node its life.

# FILES

_/etc/muster/head.yaml_
	The settings of _muster-head.service_, with the long options as keys.

_/var/lib/muster/head/_
	The cluster's identity, history and join files. Whoever can read a join file
	has its role.

# EXIT STATUS

0 it was stopped; 1 it could not start; 2 a bad flag or file.

# SEE ALSO

*muster*(1), *muster-agent*(1)
