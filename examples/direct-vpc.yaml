# A service with an address in a subnetwork, and tags for firewall rules.
kind: service
name: direct
region: us-central1
containers:
  - image: us-docker.pkg.dev/acme/web/api:2.3
network: {network: default, subnetwork: default, tags: [web, internal]}
