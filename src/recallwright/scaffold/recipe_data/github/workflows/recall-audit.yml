# Compares the index with its source, to catch drift that no deploy caused. Keeps one issue open while it fails.
# It needs the config's `audit` section. It starts once you set the repository variable RECALL_AUDIT.
name: Recall audit

on:
  schedule:
    - cron: "47 4 * * *"
  workflow_dispatch:

permissions:
  contents: read
  issues: write

concurrency: recall-audit

jobs:
  recall-audit:
    if: vars.RECALL_AUDIT || github.event_name != 'schedule'
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      - uses: ./.github/actions/recall-setup
        with:
          browser: "false"

      - name: Audit the index
        id: audit
        run: recallwright audit ${PROFILE:+"--profile=$PROFILE"}
        env:
          PROFILE: ${{ vars.RECALL_LIVE_PROFILE }}
          # Add each secret that the config reads as ${NAME}, such as a read-only database URL.

      - id: results
        if: always()
        uses: ./.github/actions/recall-report

      - name: Open, update or close the alert
        if: always() # A job that runs out of time is cancelled, and must alert too.
        run: python3 .github/scripts/recall_ci.py alert
        env:
          GH_TOKEN: ${{ github.token }}
          TITLE: The index audit is failing
          OUTCOME: ${{ steps.audit.outcome }}
          REPORT_URL: ${{ steps.results.outputs.url }}
