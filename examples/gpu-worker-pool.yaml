# Two instances with an L4 each, which fetch their own work.
kind: workerPool
name: transcriber
region: us-central1
labels: {cost-center: speech}
gpu: {type: nvidia-l4}
scaling: {instances: 2}
containers:
  - name: worker
    image: us-docker.pkg.dev/acme/ml/whisper:1.4
    cpu: 4
    memory: 16Gi
    command: [python, -m, worker]
    args: [--batch, "8"]
    env: {MODEL: large-v3, MODEL_VERSION: 1.10}
