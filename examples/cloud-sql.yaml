# A service that reaches Cloud SQL through a socket, with a password that is already in Secret Manager.
kind: service
name: orders
region: us-central1
serviceAccount: orders
containers:
  - image: us-docker.pkg.dev/acme/web/orders:1.0
    env: {DB_HOST: "/cloudsql/acme:us-central1:db"}
    secretEnv:
      DB_PASSWORD: {secret: db-password, version: 2}
volumes:
  - {name: cloudsql, cloudSql: {instances: ["acme:us-central1:db"]}}
