# Verifies a pull request's entries with the code on main, so that an entry cannot bring a verifier
# that lets it through. Nothing of the pull request is installed or run.
#
# GitHub does read this file from the pull request: distrust a pass where .github/ has changed too.
# An entry that needs new code, such as a new task's, goes in once that code is on main.
name: entries

on:
  pull_request:
    branches: [main]
    paths: ["leaderboard/submissions/**"]

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          ref: main
          persist-credentials: false
      - uses: ./.github/actions/setup
      - name: Check out the pull request's entries
        uses: actions/checkout@v7
        with:
          path: proposed
          sparse-checkout: /leaderboard/submissions/
          sparse-checkout-cone-mode: false
          persist-credentials: false
      - name: Verify those that differ from main's
        run: |
          shopt -s nullglob
          mkdir changed
          for entry in proposed/leaderboard/submissions/*/; do
            if ! diff --recursive --brief "$entry" "${entry#proposed/}" &> /dev/null; then
              cp --recursive "$entry" changed
            fi
          done
          if [ -n "$(ls changed)" ]; then
            .venv/bin/metaphor verify changed
          fi
