name: setup
description: Installs the checkout into .venv, and fetches the public data.

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v7
      with:
        python-version-file: .python-version
        cache: pip
        cache-dependency-path: constraints.txt

    # PyPI's torch for Linux brings gigabytes of CUDA libraries, and a runner has no GPU.
    - name: Install, with the CPU build of torch
      shell: bash
      run: |
        python -m venv .venv
        .venv/bin/python -m pip install --quiet --no-deps --constraint constraints.txt \
          --index-url https://download.pytorch.org/whl/cpu torch
        make install

    - uses: actions/cache@v6
      with:
        path: ~/metaphor-data
        key: data-${{ hashFiles('metaphor_tasks/data/sources.toml') }}

    - name: Fetch whatever data the cache lacks
      shell: bash
      run: |
        .venv/bin/metaphor data fetch ~/metaphor-data
        echo "METAPHOR_DATA=$HOME/metaphor-data" >> "$GITHUB_ENV"
