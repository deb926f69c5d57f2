muster-agent(1)

# NAME

muster-agent - make this machine a node of a Muster cluster

; help

# THE SERVICE

_muster-agent.service_ runs the agent as the user *muster*. *systemctl stop*
ends the node's life, *systemctl restart* keeps it, and *systemctl reload* reads
the labels again. Hooks run in the service's sandbox.

# FILES

_/etc/muster/agent.join_
	The join file, copied from the head's state folder. _muster-join.path_ gives
	it to the user *muster* whenever it changes.

_/etc/muster/agent.yaml_
	The service's settings, with the long options as keys.

_/etc/muster/labels.d/_
	The service's label files.

_/var/lib/muster/agents/_
	The node's identity. Leave it out of machine images.

# EXIT STATUS

0 it left or was told to restart; 1 it could not start; 2 a bad flag or file; 4
its reconnect timeout ran out. With a command, that command's status.

# SEE ALSO

*muster*(1), *muster-head*(1)
