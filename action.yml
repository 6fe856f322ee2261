name: hookproof
description: Prove that Claude Code hooks do what they should.
branding:
  icon: check-circle
  color: green

inputs:
  arguments:
    description: The command and its flags. Quotes group words; nothing is expanded.
    default: test
  evidence:
    description: Where to write the bundle of `test` or `conform`. Its report becomes the job's summary.
    default: ""

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false # the hooks keep the job's own python3

    - name: Install hookproof
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/hookproof"
        "$RUNNER_TEMP/hookproof/bin/python" -m pip install --quiet "$GITHUB_ACTION_PATH"

    - name: Run hookproof
      shell: bash
      env:
        ARGUMENTS: ${{ inputs.arguments }}
        EVIDENCE: ${{ inputs.evidence }}
      run: |
        bin=$RUNNER_TEMP/hookproof/bin
        "$bin/python" -Ic '
        import os, shlex, sys
        os.execv(sys.argv[1], [sys.argv[1], *shlex.split(os.environ["ARGUMENTS"]), *sys.argv[2:]])
        ' "$bin/hookproof" ${EVIDENCE:+"--evidence=$EVIDENCE"} && code=0 || code=$?
        if [ -n "$EVIDENCE" ] && [ "$code" -le 1 ] && [ -f "$EVIDENCE" ]; then
          "$bin/hookproof" report --format markdown -- "$EVIDENCE" >> "$GITHUB_STEP_SUMMARY" || true
        fi
        exit "$code"
