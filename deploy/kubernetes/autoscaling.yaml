# Scales on the time that a window waits for the device. Utilisation would not do: one long
# document keeps a device fully busy while nobody waits. prometheus-adapter.yaml defines the metric.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: goalsum
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: goalsum
  minReplicas: 2
  maxReplicas: 8
  metrics:
    - type: Pods
      pods:
        metric:
          name: goalsum_mean_queue_seconds
        target:
          type: AverageValue
          # Keep this at several times goalsum_batch_seconds, which even a lone document waits.
          averageValue: 250m
  behavior:
    # Open streams stay where they are, so a new pod takes a while to shorten the queues.
    scaleUp:
      policies:
        - type: Pods
          value: 2
          periodSeconds: 120
    scaleDown:
      stabilizationWindowSeconds: 600
