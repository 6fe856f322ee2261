name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # The tests try the sandbox with user namespaces too, and take them away again where they need to.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: bash .ci/run

  cell:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        python: [py310, py311, py312, py313, py314, py315]
        shell: [dash, bash]
        mode: [normal, optimized]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: pipx run tox
        env:
          TOXENV: ${{ matrix.python }}-${{ matrix.shell }}-${{ matrix.mode }}

  macos:
    runs-on: macos-15
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: make .venv/installed-dev && echo "$PWD/.venv/bin" >> "$GITHUB_PATH"
      - name: A sound project passes
        run: |
          mkdir "$RUNNER_TEMP/project"
          hookproof add guard "$RUNNER_TEMP/project"
          hookproof test "$RUNNER_TEMP/project"
      - run: hookproof conform --set 38
      - run: pytest conformance/tests/test_sandbox.py

  evidence:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./
        with:
          arguments: >-
            conform --suite formatter --suite gate --containers --python 3.10,3.11,3.12,3.13,3.14,3.15
          evidence: matrix.zip
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: evidence
          path: matrix.zip
