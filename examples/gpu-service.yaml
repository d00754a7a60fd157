# A private model server on an L4, which scales to zero.
kind: service
name: chat
region: us-central1
gpu: {type: nvidia-l4}
scaling: {min: 0, max: 2}
containers:
  - image: us-docker.pkg.dev/acme/ml/vllm:0.11
    cpu: 8
    memory: 32Gi
    port: 8000
    env: {MODEL: google/gemma-3-4b-it}
service:
  concurrency: 16
  timeout: 10m
  invokers: ["serviceAccount:bot@acme.iam.gserviceaccount.com"]
