---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: high}
value: 5
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: sandbox}
handler: sandbox
overhead: {podFixed: {cpu: "1"}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: bronze-3}
spec:
  storageClassName: local
  volumeAttributesClassName: bronze
  capacity: {storage: 3Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: example.com, volumeHandle: bronze-3}
  persistentVolumeReclaimPolicy: Delete
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: gold-4}
spec:
  storageClassName: local
  volumeAttributesClassName: gold
  capacity: {storage: 4Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: example.com, volumeHandle: gold-4}
  persistentVolumeReclaimPolicy: Delete
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: fresh}
spec:
  storageClassName: local
  volumeAttributesClassName: gold
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
