# Comments on each pull request with what it would change in prod, and the price.
# Set the repository's variables STOKER_URL, and STOKER_ARCHIVE_URL: where you keep Stoker's archive for linux-amd64.
# Stoker's config file needs a rule under ci for the event pull_request, with the role proposer.
name: Stoker preview

on:
  pull_request:
    paths: ["deploy/**"]

permissions:
  contents: read
  id-token: write
  pull-requests: write

concurrency:
  group: stoker-preview-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  preview:
    # A pull request from a fork gets no ID token.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 20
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
      - name: Preview
        run: stoker preview --env prod -f deploy --format markdown > "$RUNNER_TEMP/comment.md"
      - name: Comment
        # A preview that has failed has a comment too.
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: gh pr comment "$NUMBER" --body-file "$RUNNER_TEMP/comment.md" --edit-last --create-if-none
