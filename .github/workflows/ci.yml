name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      # .ci/run installs this itself only as root.
      - run: sudo apt-get update -qq && sudo apt-get install -y -qq libxml-dom-perl
      - run: bash .ci/run
        env:
          # The CPU build of torch is several gigabytes smaller.
          PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
