name: Rebase the fork

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:
    inputs:
      onto:
        description: The herdr version to rebase onto
        default: latest

permissions:
  actions: write
  contents: write
  issues: write
  pull-requests: write

concurrency: rebase

jobs:
  rebase:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/rust
      - id: rebase
        env:
          ONTO: ${{ inputs.onto || 'latest' }}
        run: |
          report=$RUNNER_TEMP/report.json
          # A conflict exits 1 with a report; any other failure leaves none, and fails the job.
          cargo xtask fork rebase --onto "$ONTO" --json >"$report" || test -s "$report"
          jq -r '"outcome=\(.outcome)", "onto=\(.onto)"' "$report" >>"$GITHUB_OUTPUT"
          jq -r '"| Patch | State | Files |", "|---|---|---|",
            (.patches[] | "| \(.name) | \(.state) | `\(.files | join("`, `"))` |"), "", .detail // ""' \
            "$report" | tee "$RUNNER_TEMP/report.md" >>"$GITHUB_STEP_SUMMARY"

      - name: Open a pull request
        if: steps.rebase.outputs.outcome == 'clean'
        env:
          GH_TOKEN: ${{ github.token }}
          ONTO: ${{ steps.rebase.outputs.onto }}
        run: |
          branch=rebase/herdr-$ONTO
          gh auth setup-git
          git add herdr-fork/upstream.toml patches
          # Nothing is new upstream, or an earlier run has already proposed this version.
          if git diff --cached --quiet || git ls-remote --exit-code origin "refs/heads/$branch"; then
            exit 0
          fi
          git -c user.name='github-actions[bot]' -c user.email='github-actions[bot]@users.noreply.github.com' \
            commit -m "Rebase the fork onto herdr $ONTO"
          git push origin "HEAD:refs/heads/$branch"
          gh pr create --head "$branch" --title "Rebase the fork onto herdr $ONTO" --body-file "$RUNNER_TEMP/report.md"
          gh workflow run ci.yml --ref "$branch"

      - name: Report the conflict
        if: steps.rebase.outputs.outcome == 'conflict'
        env:
          GH_TOKEN: ${{ github.token }}
          TITLE: The patches do not fit herdr ${{ steps.rebase.outputs.onto }}
        run: |
          open=$(gh issue list --search "\"$TITLE\" in:title" --json number --jq '.[0].number // empty')
          if [ -n "$open" ]; then
            gh issue edit "$open" --body-file "$RUNNER_TEMP/report.md"
          else
            gh issue create --title "$TITLE" --body-file "$RUNNER_TEMP/report.md"
          fi
          exit 1
