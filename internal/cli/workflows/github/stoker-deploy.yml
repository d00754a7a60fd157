# Deploys the specs in deploy/ to prod after each merge.
# Set the repository's variables STOKER_URL, and STOKER_ARCHIVE_URL: where you keep Stoker's archive for linux-amd64.
# Stoker's config file needs a rule under ci for the branch main, with the role developer.
name: Stoker deploy

on:
  push:
    branches: [main]
    paths: ["deploy/**"]
  workflow_dispatch:

permissions:
  contents: read
  id-token: write

# Two deployments at once could end in the wrong order.
concurrency:
  group: stoker-deploy

jobs:
  deploy:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    environment: prod
    env:
      STOKER_URL: ${{ vars.STOKER_URL }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install Stoker
        env:
          ARCHIVE_URL: ${{ vars.STOKER_ARCHIVE_URL }}
        run: |
          curl --fail --silent --show-error --location "$ARCHIVE_URL" | tar -xz -C "$RUNNER_TEMP" --strip-components 1
          echo "$RUNNER_TEMP" >> "$GITHUB_PATH"
      - name: Deploy
        # Without --yes, it refuses to replace a workload.
        run: stoker up --env prod -f deploy --await-approval
