muster-autoscaler(1)

# NAME

muster-autoscaler - launch and retire the machines of a Muster cluster

; help

# FILES

_/etc/muster/cluster.yaml_
	The groups for *muster-autoscaler.service*, which runs only if this exists.

_/var/lib/muster/autoscaler/ledger_
	The machines that it has launched. Without this, nothing terminates them.

# EXIT STATUS

0 it was stopped; 1 it could not go on; 2 a bad flag or file; 4 the head was
unreachable.

# SEE ALSO

*muster*(1), *muster-up*(1), *muster-down*(1)
