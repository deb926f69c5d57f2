muster-down(1)

# NAME

muster-down - stop a Muster cluster and terminate its machines

; help

# SEE ALSO

*muster*(1), *muster-up*(1), *muster-autoscaler*(1)
