# Headless, because a cluster address would pin all of a client's calls to the pod that got its one
# connection. An ingress, or either of our clients, spreads calls over the pods' own addresses, and
# looks them up again whenever a connection reaches the server's greatest age.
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
