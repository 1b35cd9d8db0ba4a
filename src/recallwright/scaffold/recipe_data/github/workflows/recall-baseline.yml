# After a merge, records improvements in the baseline. A loss is recorded only if the pull request had an override,
# and then with the name of the person who gave it.
#
# A plain run is enough where the baseline has rates: the override's loss is recorded, and the other rates stay.
name: Recall baseline

# No concurrency group: GitHub drops queued runs of a group, and with them a merge's signature.
on:
  push:
    branches: [main, master]

permissions:
  actions: read
  contents: write
  pull-requests: write

jobs:
  recall-baseline:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      - name: Read the merged pull request's override
        id: merged
        run: python3 .github/scripts/recall_ci.py merged
        env:
          GH_TOKEN: ${{ github.token }}

      - uses: ./.github/actions/recall-setup

      - name: Restore the models' replies
        uses: actions/cache/restore@v5
        with:
          path: .recall-cache # The config's models.cache.
          key: recall-models-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: recall-models-

      - name: Run the gate
        run: recallwright run ${BY:+"--override-by=$BY" "--override-reason=$REASON"}
        env:
          BY: ${{ steps.merged.outputs.by }}
          REASON: ${{ steps.merged.outputs.reason }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }} # For the app.

      - name: Keep the models' replies for every pull request
        if: ${{ !cancelled() && hashFiles('.recall-cache/replies.sqlite') != '' }}
        uses: actions/cache/save@v5
        with:
          path: .recall-cache
          key: recall-models-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Update the baseline
        run: recallwright baseline update recall-results

      - name: Push it, or propose it where the branch is protected
        run: python3 .github/scripts/recall_ci.py push
        env:
          GH_TOKEN: ${{ secrets.RECALL_BOT_TOKEN || github.token }}

      - if: ${{ !cancelled() }}
        uses: ./.github/actions/recall-report
