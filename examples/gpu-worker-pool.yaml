# Two instances with an L4 each, which fetch their own work and may take ten minutes to load their model.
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
    mounts: [{volume: models, path: /models, subPath: whisper}]
    startupProbe: {http: {path: /ready, port: 8080}, periodSeconds: 10, failureThreshold: 60}
    livenessProbe: {grpc: {port: 9000, service: worker}}
volumes:
  - {name: models, gcs: {bucket: acme-models, readOnly: true}}
