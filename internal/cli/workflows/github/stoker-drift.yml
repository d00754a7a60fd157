# Fails if a stack of prod has been changed outside Stoker.
# Set the repository's variables STOKER_URL, and STOKER_ARCHIVE_URL: where you keep Stoker's archive for linux-amd64.
# Stoker's config file needs a rule under ci for the event schedule. The role viewer is enough.
name: Stoker drift

on:
  schedule:
    - cron: "17 6 * * *"
  workflow_dispatch:

permissions:
  id-token: write

jobs:
  drift:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    env:
      STOKER_URL: ${{ vars.STOKER_URL }}
    steps:
      - name: Install Stoker
        env:
          ARCHIVE_URL: ${{ vars.STOKER_ARCHIVE_URL }}
        run: |
          curl --fail --silent --show-error --location "$ARCHIVE_URL" | tar -xz -C "$RUNNER_TEMP" --strip-components 1
          echo "$RUNNER_TEMP" >> "$GITHUB_PATH"
      - name: Scan
        run: stoker drift --env prod
