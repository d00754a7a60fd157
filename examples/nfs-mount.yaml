# A service that mounts a Filestore share, which it reaches through the VPC.
kind: service
name: shared
region: us-central1
containers:
  - image: us-docker.pkg.dev/acme/web/api:2.3
    mounts: [{volume: share, path: /mnt/share}]
volumes:
  - {name: share, nfs: {server: 10.0.0.2, path: /share1}}
network: {network: default, subnetwork: default}
service: {executionEnvironment: gen2}
