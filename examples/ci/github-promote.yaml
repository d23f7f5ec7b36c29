# Save as .github/workflows/sluice-promote.yaml, and edit `env` and `module` below.
# It needs these of the repository:
#   SLUICE_GIT_URL     a variable: where to clone Sluice from
#   SLUICE_GIT_REF     a variable: the tag or commit to use (default: its HEAD)
#   SLUICE_KUBECONFIG  a secret: a kubeconfig that may list the Kymas, Rollouts and Leases of the source's control plane
#   SLUICE_PR_TOKEN    a secret: a token that may push a branch and open a pull request
name: Promote
on:
  schedule:
    - cron: "17 * * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: sluice-promote

env:
  FROM_PATH: landscapes/dev
  FROM_CHANNEL: regular
  TO_PATH: landscapes/prod
  TO_CHANNEL: regular
  PROVEN_FOR: 24h

jobs:
  promote:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    strategy:
      fail-fast: false
      matrix:
        module: [keda]
    env:
      MODULE: ${{ matrix.module }}
    steps:
      - uses: actions/checkout@v4
        with:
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

      - name: Read the fleet
        env:
          CONFIG: ${{ secrets.SLUICE_KUBECONFIG }}
        run: |
          cd "$RUNNER_TEMP"
          trap 'rm -f kubeconfig' EXIT
          printf '%s\n' "${CONFIG:?set the secret SLUICE_KUBECONFIG}" > kubeconfig
          sluice fleet export --kubeconfig kubeconfig > fleet.json

      - name: Promote
        env:
          # A pull request that the job's own token opens does not start the preview by itself.
          GH_TOKEN: ${{ secrets.SLUICE_PR_TOKEN }}
        run: |
          git config user.name 'Sluice'
          git config user.email 'sluice@users.noreply.github.com'
          result="$RUNNER_TEMP/result.json"
          if ! sluice promote "$MODULE" --from-path "$FROM_PATH" --from "$FROM_CHANNEL" --path "$TO_PATH" --to "$TO_CHANNEL" \
            --if-proven "$PROVEN_FOR" --fleet "$RUNNER_TEMP/fleet.json" --commit -o json > "$result"; then
            jq .findings "$result"
            # To wait for proof is no failure. Any other refusal is.
            jq --exit-status '[.findings[].code] == ["not-proven"]' "$result" > /dev/null
            exit
          fi
          [ "$(jq --raw-output .outcome "$result")" = promoted ] || exit 0

          version=$(jq --raw-output .to "$result")
          branch="sluice/$MODULE-$TO_CHANNEL-$version-$(printf %s "$TO_PATH" | git hash-object --stdin | cut -c1-7)"
          # A pull request that someone has closed is not opened again.
          known=$(gh pr list --head "$branch" --state all --json number --jq length)
          [ "$known" = 0 ] || exit 0
          gh auth setup-git
          git push --quiet --force origin "HEAD:refs/heads/$branch"
          gh pr create --head "$branch" --base "$GITHUB_REF_NAME" --title "$(git log -1 --format=%s)" \
            --body "$MODULE $version completed its rollout in $FROM_CHANNEL of $FROM_PATH at least $PROVEN_FOR ago, and is healthy there."
