---
apiVersion: v1
kind: Pod
metadata: {name: urgent}
spec:
  containers: [{name: c, image: i, resources: {requests: {cpu: "2"}}}]
  nodeSelector: {kubernetes.io/hostname: small}
  priorityClassName: high
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: bronze-2}
spec:
  storageClassName: local
  volumeAttributesClassName: bronze
  capacity: {storage: 2Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: example.com, volumeHandle: bronze-2}
  persistentVolumeReclaimPolicy: Delete
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: promised}
spec:
  storageClassName: local
  volumeAttributesClassName: gold
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
---
apiVersion: v1
kind: Pod
metadata: {name: cache}
spec:
  containers: [{name: c, image: i, resources: {requests: {cpu: "1"}}}]
  nodeSelector: {kubernetes.io/hostname: roomy}
  volumes: [{name: v, persistentVolumeClaim: {claimName: promised}}]
