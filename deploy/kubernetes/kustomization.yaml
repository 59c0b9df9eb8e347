# For Kubernetes 1.30 or later: kubectl apply --kustomize deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - autoscaling.yaml
images:
  # Name the image that you built from deploy/Dockerfile.
  - name: goalsum
    newName: goalsum
    newTag: 0.1.0
