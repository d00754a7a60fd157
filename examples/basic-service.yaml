# A public HTTP service with every default.
kind: service
name: hello
region: us-central1
description: Says hello.
annotations: {example.com/owner: Platform team}
containers:
  - image: us-docker.pkg.dev/cloudrun/container/hello
service: {public: true}
