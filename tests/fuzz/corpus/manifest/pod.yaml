apiVersion: v1
kind: Pod
metadata:
  name: camera
  labels: &labels {app: camera, naglfar/podgroup: line.left}
  ownerReferences: [{kind: Job, name: j, uid: u, controller: true}]
spec:
  hostNetwork: yes
  resources: {limits: {cpu: 4, memory: 1.1Gi}}
  containers:
  - &main
    name: main
    image: camera:1
    ports: [{containerPort: 554, protocol: UDP}]
    resources: {requests: {cpu: 250m}, limits: {example.com/tpu: 1, hugepages-2Mi: 4Mi}}
  initContainers: [{<<: *main, name: logs, restartPolicy: Always}]
  volumes: [{name: a, rbd: {image: i}}, {name: b, persistentVolumeClaim: {claimName: c}}]
status: {phase: Running, startTime: 2031-02-03T04:05:06Z, conditions: [{type: Ready, status: "False"}]}
