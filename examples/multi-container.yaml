# A proxy that takes the requests once its application has started. They share scratch space.
kind: service
name: proxied
region: us-central1
containers:
  - name: proxy
    image: nginx:1.27
    port: 8080
    dependsOn: [app]
    mounts: [{volume: shared, path: /var/www}]
  - name: app
    image: us-docker.pkg.dev/acme/web/api:2.3
    cpu: 0.5
    memory: 256Mi
    env: {PORT: 8888}
    startupProbe: {http: {path: /ready, port: 8888}}
    mounts: [{volume: shared, path: /out}]
volumes:
  - {name: shared, emptyDir: {sizeLimit: 256Mi}}
