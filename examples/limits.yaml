# A service with its size, its scale and its request limits set.
kind: service
name: limits
region: us-central1
scaling: {min: 1, max: 4}
containers:
  - image: us-docker.pkg.dev/acme/web/api:2.3
    cpu: 2
    memory: 1Gi
    port: 9000
service:
  ingress: internal
  concurrency: 40
  timeout: 90s
  billing: instance
  h2c: true
  startupBoost: true
  sessionAffinity: true
  executionEnvironment: gen2
  customAudiences: ["https://api.example.com"]
