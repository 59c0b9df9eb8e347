apiVersion: apps/v1
kind: Deployment
metadata:
  name: goalsum
spec:
  # An old pod leaves first, and its GPU goes to the new one. By default a few pods would wait for a
  # spare GPU, since a quarter of them rounds down to none.
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 1
      maxSurge: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: goalsum
  template:
    metadata:
      labels:
        app.kubernetes.io/name: goalsum
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      automountServiceAccountToken: false
      # The variables of a service called goalsum would share their prefix with our flags'.
      enableServiceLinks: false
      # The pause below, then the 30 s in which the server drains and exits.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      tolerations:
        - key: nvidia.com/gpu
          operator: Exists
          effect: NoSchedule
      containers:
        - name: goalsum
          image: goalsum
          env:
            # Not `auto`: a pod without its GPU should fail, and not serve slowly.
            - name: GOALSUM_DEVICE
              value: cuda
            # A file follows its secret, and SIGHUP has the server read it again.
            - name: GOALSUM_KEYS_FILE
              value: /etc/goalsum/keys
            # So that a restarted container need not check its GPU again.
            - name: XDG_CACHE_HOME
              value: /tmp/cache
          ports:
            - name: grpc
              containerPort: 50051
            - name: metrics
              containerPort: 9464
          resources:
            # The cores split, tokenize and read PDFs.
            requests:
              cpu: "4"
              memory: 4Gi
              nvidia.com/gpu: 1
            limits:
              # Also bounds the PDFs that are read at once.
              cpu: "4"
              memory: 4Gi
              nvidia.com/gpu: 1
          # gRPC probes cannot speak TLS. With it, use httpGet on /healthz of the metrics port.
          startupProbe:
            grpc:
              port: 50051
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            grpc:
              port: 50051
            periodSeconds: 2
            timeoutSeconds: 2
          # After a device's failure the server stays up and NOT_SERVING, which a restart mends.
          # So it does a server that has frozen.
          livenessProbe:
            grpc:
              port: 50051
            periodSeconds: 10
            timeoutSeconds: 5
          lifecycle:
            # Lets the pod leave the service's addresses before it refuses calls.
            preStop:
              sleep:
                seconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            # Large uploads wait here.
            - name: tmp
              mountPath: /tmp
            - name: keys
              mountPath: /etc/goalsum
              readOnly: true
      volumes:
        - name: tmp
          emptyDir: {}
        - name: keys
          secret:
            secretName: goalsum
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: goalsum
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: goalsum
