# The recall jobs. Add them to .gitlab-ci.yml with:
#
#   include:
#     - local: .gitlab/recall.yml
#
# They use the default stages `test` and `deploy`. GitLab makes no pipeline whose only job is in `.pre` or `.post`.

.recall:
  stage: test
  image: python:3.12
  before_script:
    - python -m pip install --requirement .gitlab/recall-requirements.txt
    - recallwright browser
  artifacts:
    when: always
    expire_in: 14 days
    paths: [recall-results]
    reports:
      junit: recall-results/junit.xml

# Blocks a merge request that makes retrieval worse. Switch on "Pipelines must succeed".
# The config's webServer starts the app. Have it index a corpus snapshot that is kept in the repository.
recall-gate:
  extends: .recall
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  cache:
    key: recall-models
    paths: [.recall-cache] # The config's models.cache.
    when: always
  script:
    - git fetch --depth 1 origin "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    - python .gitlab/scripts/recall_git.py compare FETCH_HEAD target-baseline.json
    - test ! -f target-baseline.json || AGAINST=target-baseline.json
    - recallwright run ${AGAINST:+"--against=$AGAINST"}

# Asks the whole gold set of the live app. Make a pipeline schedule with the variable RECALL_LIVE_PROFILE.
# To keep a history on the branch recall-history, store a token that may push as the masked variable RECALL_BOT_TOKEN.
recall-nightly:
  extends: .recall
  resource_group: recall-nightly
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" && $RECALL_LIVE_PROFILE
  script:
    - recallwright run --no-cache "--profile=$RECALL_LIVE_PROFILE"
  after_script:
    - test -n "$RECALL_BOT_TOKEN" || exit 0
    - python .gitlab/scripts/recall_git.py fetch-history
    - recallwright history add recall-results --to recall-history.jsonl
    - python .gitlab/scripts/recall_git.py save-history
    - recallwright history show recall-history.jsonl --out recall-results

# Asks the queries tagged smoke after a deploy. Set the variable RECALL_SMOKE_PROFILE, and name your deploy job below.
recall-smoke:
  extends: .recall
  stage: deploy
  needs:
    - job: deploy
      optional: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $RECALL_SMOKE_PROFILE
  variables:
    RECALL_VERSION: $CI_COMMIT_SHA
  script:
    - recallwright run --smoke "--profile=$RECALL_SMOKE_PROFILE"
