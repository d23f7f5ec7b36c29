# Save as .github/workflows/sluice.yaml, and set these repository variables:
#   SLUICE_GIT_URL      where to clone Sluice from
#   SLUICE_GIT_REF      the tag or commit to use (default: its HEAD)
#   SLUICE_CONFIG_PATH  the landscape to preview (default: the whole repository)
name: Sluice
on: pull_request

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: sluice-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  preview:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
        with:
          # The preview needs the merge base.
          fetch-depth: 0
          persist-credentials: false

      - uses: actions/setup-node@v4
        with:
          node-version: 22

      - name: Install Sluice
        env:
          SLUICE_GIT_URL: ${{ vars.SLUICE_GIT_URL }}
          SLUICE_GIT_REF: ${{ vars.SLUICE_GIT_REF }}
        run: |
          git clone --quiet -- "${SLUICE_GIT_URL:?set this repository variable}" "$RUNNER_TEMP/sluice"
          cd "$RUNNER_TEMP/sluice"
          git checkout --quiet "${SLUICE_GIT_REF:-HEAD}"
          npm ci
          npm link --ignore-scripts

      - name: Preview
        id: preview
        env:
          BASE: origin/${{ github.base_ref }}
          SLUICE_CONFIG_PATH: ${{ vars.SLUICE_CONFIG_PATH }}
        run: |
          # Exit code 1 only means that something changes.
          failed=0
          preview() {
            sluice diff "$BASE" HEAD --path "$SLUICE_CONFIG_PATH" --exit-zero -o "$1" || failed=$?
          }
          preview github
          preview markdown > "$RUNNER_TEMP/preview.md"
          preview html > "$RUNNER_TEMP/preview.html"
          cat "$RUNNER_TEMP/preview.md" >> "$GITHUB_STEP_SUMMARY"
          exit "$failed"

      - name: Upload the page
        if: ${{ !cancelled() && steps.preview.outcome != 'skipped' }}
        uses: actions/upload-artifact@v4
        with:
          name: sluice-preview
          path: ${{ runner.temp }}/preview.html
          overwrite: true

      - name: Comment
        # For a fork and for Dependabot the token is read-only.
        if: >-
          !cancelled() && steps.preview.outcome != 'skipped'
          && github.event.pull_request.head.repo.full_name == github.repository
          && github.actor != 'dependabot[bot]'
        continue-on-error: true
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.number }}
        run: |
          cd "$RUNNER_TEMP"
          [ -s preview.md ] || echo 'The preview could not run: see the log of the job.' > preview.md
          { echo '<!-- sluice -->'; cat preview.md; } > comment.md
          issues="repos/$GITHUB_REPOSITORY/issues"
          ours='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith("<!-- sluice -->"))) | .id'
          ids=$(gh api "$issues/$PULL_REQUEST/comments" --paginate --jq "$ours")
          if [ -n "$ids" ]; then
            gh api "$issues/comments/${ids%%$'\n'*}" --method PATCH --field body=@comment.md --silent
          else
            gh api "$issues/$PULL_REQUEST/comments" --method POST --field body=@comment.md --silent
          fi
