# Previews each merge request, deploys the specs in deploy/ after each merge, and checks for drift in a scheduled pipeline.
# Add this to .gitlab-ci.yml:
#
#   include: [{local: .gitlab/stoker.yml}]
#
# Set the CI/CD variables STOKER_URL, and STOKER_ARCHIVE_URL: where you keep Stoker's archive for linux-amd64.
# A job's own token cannot comment, so for that set GITLAB_COMMENT_TOKEN to a project token with the role Reporter and the scope api.
# Stoker's config file needs rules under ci for the events merge_request_event, push and schedule.

.stoker:
  image: alpine:3
  id_tokens:
    STOKER_ID_TOKEN:
      aud: $STOKER_URL
  before_script:
    - apk add --no-cache curl
    - curl --fail --silent --show-error --location "$STOKER_ARCHIVE_URL" | tar -xz -C /usr/local/bin --strip-components 1

stoker-preview:
  extends: .stoker
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
      changes: ["deploy/**/*"]
  script:
    - stoker preview --env prod -f deploy --format markdown > comment.md
  # A preview that has failed has a comment too.
  after_script:
    - |
      if [ -n "$GITLAB_COMMENT_TOKEN" ]; then
        curl --fail --silent --show-error --output /dev/null --header "PRIVATE-TOKEN: $GITLAB_COMMENT_TOKEN" --data-urlencode body@comment.md \
          "$CI_API_V4_URL/projects/$CI_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
      fi
  artifacts:
    when: always
    expose_as: Stoker preview
    paths: [comment.md]

stoker-deploy:
  extends: .stoker
  stage: deploy
  environment: prod
  # Two deployments at once could end in the wrong order.
  resource_group: stoker-deploy
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      changes: ["deploy/**/*"]
  script:
    # Without --yes, it refuses to replace a workload.
    - stoker up --env prod -f deploy --await-approval

stoker-drift:
  extends: .stoker
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - stoker drift --env prod
