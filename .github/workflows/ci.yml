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
      - run: make thorough

  cell:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        python: [py310, py311, py312, py313, py314, py315]
        shell: [dash, bash]
        mode: [normal, optimized]
    env:
      TOXENV: ${{ matrix.python }}-${{ matrix.shell }}-${{ matrix.mode }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: pipx run tox -- "--hookproof-evidence=cells/$TOXENV.zip"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: cell-${{ env.TOXENV }}
          path: cells/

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
    needs: cell
    if: ${{ !cancelled() }} # a cell that failed belongs in the evidence too
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          pattern: cell-*
          merge-multiple: true
          path: cells
      - run: pipx install .
      - name: Merge the 24 cells
        run: |
          cells=(cells/*.zip)
          [ "${#cells[@]}" = 24 ] || { echo "Only ${#cells[@]} of the 24 cells wrote a bundle."; exit 1; }
          hookproof merge "${cells[@]}" -o matrix.zip
      - run: hookproof report matrix.zip --format markdown >> "$GITHUB_STEP_SUMMARY"
        if: ${{ !cancelled() && hashFiles('matrix.zip') != '' }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: evidence
          path: matrix.zip
      - uses: ./
        with:
          arguments: verify matrix.zip --suite formatter --suite gate
