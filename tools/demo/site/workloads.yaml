apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: safety}
value: 1000
---
# Must run where the barrier is wired.
apiVersion: v1
kind: Pod
metadata: {name: barrier}
spec:
  priorityClassName: safety
  nodeSelector: {terminal.example/barrier: "true"}
  containers:
    - name: barrier
      image: terminal.example/barrier:3
      resources: {requests: {cpu: 500m, memory: 256Mi}}
---
# Two replicas, never on one node.
apiVersion: apps/v1
kind: Deployment
metadata: {name: tickets}
spec:
  replicas: 2
  selector: {matchLabels: {app: tickets}}
  template:
    metadata: {labels: {app: tickets}}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: tickets}}}
      containers:
        - name: tickets
          image: terminal.example/tickets:12
          resources: {requests: {cpu: 750m, memory: 768Mi}}
---
# Goes where its disk is.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: bookings}
spec:
  serviceName: bookings
  selector: {matchLabels: {app: bookings}}
  template:
    metadata: {labels: {app: bookings}}
    spec:
      containers:
        - name: database
          image: terminal.example/bookings:7
          resources: {requests: {cpu: "2", memory: 6Gi}}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        storageClassName: local-disk
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 100Gi}}
---
# A gang: the front and rear plate readers are of use only together.
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: PodGroup
metadata: {name: plates}
spec: {minMember: 2}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: plates}
spec:
  replicas: 2
  selector: {matchLabels: {app: plates}}
  template:
    metadata: {labels: {app: plates, scheduling.x-k8s.io/pod-group: plates}}
    spec:
      priorityClassName: safety
      tolerations:
        - {key: terminal.example/gpu, operator: Exists}
      containers:
        - name: reader
          image: terminal.example/plates:5
          resources: {requests: {cpu: "2", memory: 3Gi}, limits: {nvidia.com/gpu: 1}}
---
# One on every node.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: logs}
spec:
  selector: {matchLabels: {app: logs}}
  template:
    metadata: {labels: {app: logs}}
    spec:
      tolerations:
        - {operator: Exists}
      containers:
        - name: logs
          image: terminal.example/logs:2
          resources: {requests: {cpu: 100m, memory: 64Mi}}
---
# Fits nowhere, and berth says why.
apiVersion: v1
kind: Pod
metadata: {name: forecast}
spec:
  containers:
    - name: forecast
      image: terminal.example/forecast:1
      resources: {requests: {cpu: "1", memory: 24Gi}}
