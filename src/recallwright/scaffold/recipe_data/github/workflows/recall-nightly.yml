# Asks the whole gold set of the live app, to catch what content edits break. Keeps one issue open while it fails.
# It starts once you set the repository variable RECALL_LIVE_URL, or RECALL_LIVE_PROFILE for a profile of the config.
name: Recall nightly

on:
  schedule:
    - cron: "23 3 * * *"
  workflow_dispatch:

permissions:
  contents: write # For the branch recall-history.
  issues: write

concurrency: recall-nightly

jobs:
  recall-nightly:
    if: vars.RECALL_LIVE_URL || vars.RECALL_LIVE_PROFILE || github.event_name != 'schedule'
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      - uses: ./.github/actions/recall-setup

      - name: Run the gate on live content
        id: gate
        run: |
          : "${URL:-${PROFILE:?Set the repository variable RECALL_LIVE_URL or RECALL_LIVE_PROFILE.}}"
          recallwright run --no-cache ${URL:+"--base-url=$URL"} ${PROFILE:+"--profile=$PROFILE"}
        env:
          URL: ${{ vars.RECALL_LIVE_URL }}
          PROFILE: ${{ vars.RECALL_LIVE_PROFILE }}
          # Add each secret that the config reads as ${NAME}.

      - name: Add the run to the history
        if: ${{ !cancelled() }}
        continue-on-error: true # History informs, and never blocks.
        run: |
          python3 .github/scripts/recall_git.py fetch-history
          recallwright history add recall-results --to recall-history.jsonl
          python3 .github/scripts/recall_git.py save-history
          recallwright history show recall-history.jsonl --out recall-results
        env:
          GH_TOKEN: ${{ github.token }}

      - id: results
        if: always()
        uses: ./.github/actions/recall-report

      - name: Open, update or close the alert
        if: always() # A job that runs out of time is cancelled, and must alert too.
        run: python3 .github/scripts/recall_ci.py alert
        env:
          GH_TOKEN: ${{ github.token }}
          TITLE: The nightly recall run is failing
          OUTCOME: ${{ steps.gate.outcome }}
          REPORT_URL: ${{ steps.results.outputs.url }}
