# The recall jobs. Add them to .gitlab-ci.yml with:
#
#   include:
#     - local: .gitlab/recall.yml
#
# They join the pipelines that you already have, and start no other that could leave out or repeat a job of yours.

.recall:
  stage: test
  image: python:3.12
  before_script:
    - python -m pip install --requirement .gitlab/recall-requirements.txt
    - recallwright browser --headless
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
  needs: []
  # Like any job without `rules`, this runs in branch pipelines, or in whichever your `workflow:rules` allow.
  # If jobs of yours have rules of their own for merge requests, that pipeline decides the merge, and the gate needs:
  # only: [merge_requests]
  except:
    refs: [schedules, tags]
    variables:
      - $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      - $CI_COMMIT_BRANCH == "recall-nightly"
  variables:
    GIT_DEPTH: "0"
  cache:
    key: recall-models
    paths: [.recall-cache] # The config's models.cache.
    when: always
  script:
    - git fetch origin "${CI_MERGE_REQUEST_TARGET_BRANCH_NAME:-$CI_DEFAULT_BRANCH}"
    - python .gitlab/scripts/recall_git.py compare "$(git merge-base FETCH_HEAD HEAD)" target-baseline.json
    - test ! -f target-baseline.json || AGAINST=target-baseline.json
    - recallwright run ${AGAINST:+"--against=$AGAINST"}

# Asks the whole gold set of the live app. A schedule on your default branch would run your own jobs too, such as a
# deploy. So push a branch that has only this job, with `python .gitlab/scripts/recall_git.py nightly-branch`, and make
# a pipeline schedule for that branch, recall-nightly, with the variable RECALL_LIVE_PROFILE.
# To keep a history on the branch recall-history, store a token that may push as the masked variable RECALL_BOT_TOKEN.
recall-nightly:
  extends: .recall
  stage: test
  resource_group: recall-nightly
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" && $CI_COMMIT_BRANCH == "recall-nightly"
  before_script:
    - git fetch --depth 1 origin "$CI_DEFAULT_BRANCH"
    - git checkout FETCH_HEAD
    - python -m pip install --requirement .gitlab/recall-requirements.txt
    - recallwright browser --headless
  script:
    - recallwright run --no-cache "--profile=${RECALL_LIVE_PROFILE:?Give the schedule this variable.}"
  after_script:
    - test -n "$RECALL_BOT_TOKEN" || exit 0
    - python .gitlab/scripts/recall_git.py fetch-history
    - recallwright history add recall-results --to recall-history.jsonl
    - python .gitlab/scripts/recall_git.py save-history
    - recallwright history show recall-history.jsonl --out recall-results

# Asks the queries tagged smoke after a deploy. Set the variable RECALL_SMOKE_PROFILE, and name your deploy job below.
recall-smoke:
  extends: .recall
  stage: .post
  needs:
    - job: deploy
      optional: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $RECALL_SMOKE_PROFILE
  variables:
    RECALL_VERSION: $CI_COMMIT_SHA
  script:
    - recallwright run --smoke "--profile=$RECALL_SMOKE_PROFILE"
