# The head. Its volume holds the cluster's identity, so there must be exactly one.
# docs/kubernetes.md has the changes for several heads on etcd.
apiVersion: v1
kind: Service
metadata:
  name: muster-head
spec:
  selector: {app.kubernetes.io/name: muster-head}
  ports:
    - {name: muster, port: 7461}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: muster-head
spec:
  serviceName: muster-head
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: muster-head}
  template:
    metadata:
      labels: {app.kubernetes.io/name: muster-head}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 7461
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: head
          image: muster
          args:
            - head
            - --listen=:7461
            - --advertise=muster-head.$(NAMESPACE).svc
            - --state-dir=/var/lib/muster/head
          env:
            - {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
          readinessProbe:
            tcpSocket: {port: 7461}
            periodSeconds: 2
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: state, mountPath: /var/lib/muster}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
