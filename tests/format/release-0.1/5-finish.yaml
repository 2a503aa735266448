---
apiVersion: v1
kind: Node
metadata: {name: late, labels: {kubernetes.io/hostname: late}}
status: {capacity: {cpu: "1", pods: "30"}}
---
apiVersion: v1
kind: Pod
metadata: {name: trio-3, labels: {scheduling.x-k8s.io/pod-group: trio}}
spec:
  containers: [{name: c, image: i, resources: {requests: {cpu: "1"}}}]
