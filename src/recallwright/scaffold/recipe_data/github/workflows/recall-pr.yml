# Blocks a pull request that makes retrieval worse. Make "recall-gate" a required check.
#
# The config's webServer starts the app. Have it index a corpus snapshot that is kept in the repository,
# so that only a change in the pull request can turn the check red.
name: Recall gate

# There is no `paths` filter and no `if` on the job, on purpose. A workflow that a filter skips leaves a required
# check pending for ever, and a skipped job counts as passed, so adding any label would turn red into green.
on:
  pull_request:
    types: [opened, reopened, synchronize, edited, labeled, unlabeled] # `edited` covers a new target branch.
  merge_group:

permissions:
  actions: read
  contents: read
  pull-requests: write

concurrency:
  group: recall-pr-${{ github.event.pull_request.number || github.ref }}
  cancel-in-progress: true

jobs:
  recall-gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          # A pull request's target is the merge commit's first parent. In a merge queue it can be further back.
          fetch-depth: ${{ github.event_name == 'merge_group' && '0' || '2' }}
          persist-credentials: false

      - name: Read the change and the override label
        id: plan
        run: python3 .github/scripts/recall_ci.py plan
        env:
          GH_TOKEN: ${{ github.token }}
          # The gate is passed over only if every changed file matches one of these (`*` also matches `/`).
          # Anything else runs it, and so does a file under a `source` of the config or of a gold set.
          # List only what your app is known not to index: docs/ is often the corpus.
          DOCS_ONLY: README.md CHANGELOG.md CONTRIBUTING.md LICENSE

      - if: steps.plan.outputs.gate != 'skip'
        uses: ./.github/actions/recall-setup

      - name: Restore the models' replies
        if: steps.plan.outputs.gate != 'skip'
        uses: actions/cache/restore@v5
        with:
          path: .recall-cache # The config's models.cache.
          key: recall-models-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: recall-models-

      - name: Run the gate
        if: steps.plan.outputs.gate != 'skip'
        run: >-
          recallwright run
          ${AGAINST:+"--against=$AGAINST"}
          ${BY:+"--override-by=$BY" "--override-reason=$REASON"}
        env:
          AGAINST: ${{ steps.plan.outputs.against }}
          BY: ${{ steps.plan.outputs.by }}
          REASON: ${{ steps.plan.outputs.reason }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }} # For the app. A fork gets none, and has only the cache.
          # Add each secret that the config reads as ${NAME}. Dependabot's pull requests get only Dependabot secrets.

      - name: Keep the models' replies for this pull request's next push
        if: ${{ !cancelled() && hashFiles('.recall-cache/replies.sqlite') != '' }}
        uses: actions/cache/save@v5
        with:
          path: .recall-cache
          key: recall-models-${{ github.run_id }}-${{ github.run_attempt }}

      - id: results
        if: ${{ !cancelled() && steps.plan.outputs.gate != 'skip' }}
        uses: ./.github/actions/recall-report

      - name: Update the comment
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        continue-on-error: true # A fork's token cannot comment. The job's summary says the same.
        run: python3 .github/scripts/recall_ci.py comment
        env:
          GH_TOKEN: ${{ github.token }}
          GATE: ${{ steps.plan.outputs.gate }}
          NOTE: ${{ steps.plan.outputs.note }}
          REPORT_URL: ${{ steps.results.outputs.url }}
