# A service that may take two minutes to start, and is restarted when it stops answering.
kind: service
name: probed
region: us-central1
containers:
  - image: us-docker.pkg.dev/acme/web/api:2.3
    port: 8000
    startupProbe: {tcp: {}, initialDelaySeconds: 5, periodSeconds: 3, failureThreshold: 40}
    livenessProbe:
      http: {path: /alive, headers: {X-Probe: liveness, Accept: text/plain}}
      periodSeconds: 30
      timeoutSeconds: 5
