# Tests, linters, and a check of every entry against its replies.
name: check

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - name: Provide WordNet, pdfLaTeX, LibreOffice and Chromium, without which tests skip
        run: |
          .venv/bin/python -c "import nltk; nltk.download('wordnet2021', raise_on_error=True)"
          sudo apt-get update -qq
          sudo apt-get install -qq --no-install-recommends libreoffice-calc texlive-latex-recommended
          chromium --version  # The runner's image has it.
      - run: bash .ci/run
      - run: make test-slow
