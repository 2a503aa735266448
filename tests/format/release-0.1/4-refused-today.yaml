---
apiVersion: v1
kind: Pod
metadata: {name: sloppy}
spec:
  nodeSelecter: {disk: ssd}
  containers: [{name: c, image: i, env: [{name: PIN, value: 0042}]}]
---
apiVersion: v1
kind: Configmaps
metadata: {name: slip}
