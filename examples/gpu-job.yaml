# Four tasks on L4s, two at a time, every weeknight. Each waits for its metrics sidecar.
kind: job
name: embed
region: us-central1
gpu: {type: nvidia-l4, container: embed}
containers:
  - name: embed
    image: us-docker.pkg.dev/acme/ml/embed:3.1
    args: [--since, yesterday]
    env: {BATCH: 64}
    dependsOn: [metrics]
  - name: metrics
    image: otel/opentelemetry-collector:0.135.0
    startupProbe: {http: {path: /, port: 13133, headers: {X-Probe: startup}}}
job:
  tasks: 4
  parallelism: 2
  retries: 0
  timeout: 30m
  cron: 0 2 * * mon-fri
  timeZone: Europe/Berlin
