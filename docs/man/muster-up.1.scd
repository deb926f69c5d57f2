muster-up(1)

# NAME

muster-up - start a Muster cluster from cluster.yaml

; help

# SEE ALSO

*muster*(1), *muster-down*(1), *muster-autoscaler*(1)
