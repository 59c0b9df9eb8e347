# Headless, because a cluster address would pin all of a client's calls to the pod that got its one
# connection. An ingress, or the Python client, spreads calls over the pods' own addresses.
apiVersion: v1
kind: Service
metadata:
  name: goalsum
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: goalsum
  ports:
    - name: grpc
      port: 50051
      appProtocol: kubernetes.io/h2c
