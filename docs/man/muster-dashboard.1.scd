muster-dashboard(1)

# NAME

muster-dashboard - show a Muster cluster in a browser, as JSON and to Prometheus

; help

# SIGNALS

SIGTERM and SIGINT stop it. SIGHUP reads the password file again.

# FILES

_/etc/muster/dashboard.yaml_
	The settings of _muster-dashboard.service_, with the long options as keys.

_/etc/muster/viewer.join_
	The join file, copied from the head's state folder. It is not needed on the
	head's machine.

# EXIT STATUS

0 it was stopped; 1 it could not listen; 2 a bad flag or file; 4 an explicit
*--reconnect-timeout* ran out.

# SEE ALSO

*muster*(1), *muster-head*(1)
