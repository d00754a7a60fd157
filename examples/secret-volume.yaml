# A service that reads a secret from Secret Manager as the file /certs/tls.pem.
kind: service
name: secured
region: us-central1
containers:
  - image: us-docker.pkg.dev/acme/web/api:2.3
    mounts: [{volume: certs, path: /certs}]
volumes:
  - name: certs
    secret:
      secret: tls
      defaultMode: "0444"
      items: [{path: tls.pem, version: 1, mode: "0400"}]
