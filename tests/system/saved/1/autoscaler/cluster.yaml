state-dir: .
provider: command
groups:
  joins:
    labels: {gpu: h100}
    resources: {gpu: 2.5}
    launch: muster-agent --name $MUSTER_NAME --resources $MUSTER_RESOURCES --state-dir agent &
    terminate: &terminate echo $MUSTER_NAME $MUSTER_LABELS $MUSTER_RESOURCES >>terminated
  hangs: {launch: sleep 600, terminate: *terminate}
  fails: {launch: echo out of quota; false, terminate: *terminate, back-off: 1h}
