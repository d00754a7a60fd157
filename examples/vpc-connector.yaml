# A service that sends all of its traffic through a connector.
kind: service
name: connected
region: us-central1
containers:
  - image: us-docker.pkg.dev/acme/web/api:2.3
network: {connector: run-vpc, egress: all}
