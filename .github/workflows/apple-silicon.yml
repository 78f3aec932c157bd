name: Apple silicon

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash # named, so that it runs with pipefail

env:
  HF_HUB_DISABLE_TELEMETRY: "1"

jobs:
  test:
    runs-on: macos-15
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
          cache: pip
      - run: scripts/test
      - name: Test with the real pack
        run: .venv/bin/pytest -q -m real_pack

  benchmark:
    runs-on: macos-15
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
          cache: pip
      - name: Install RealStop and the peer
        run: |
          python -m pip install -q -e '.[dev]'
          python -m pip install -q --no-deps decision-tune==1.0.0
      - name: Build the peer's stand-in pack
        run: python -m bench.standin "$RUNNER_TEMP/standin"
      # The real turns are not in the repository, so these run on the guard set.
      - name: Measure speed
        run: python -m bench.speed --standin "$RUNNER_TEMP/standin" | tee -a "$GITHUB_STEP_SUMMARY"
      - name: Compare the served precision with fp32
        run: |
          echo >>"$GITHUB_STEP_SUMMARY"
          python -m bench.speed --only precision | tee -a "$GITHUB_STEP_SUMMARY"
