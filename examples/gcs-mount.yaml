# A service that reads a bucket as the folder /models.
kind: service
name: bucketed
region: us-central1
containers:
  - image: us-docker.pkg.dev/acme/web/api:2.3
    mounts: [{volume: models, path: /models}]
volumes:
  - {name: models, gcs: {bucket: acme-models, readOnly: true, mountOptions: [implicit-dirs]}}
service: {executionEnvironment: gen2}
