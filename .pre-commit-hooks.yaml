# A hook's script can be anywhere in the repository, so these run on every commit.
- id: hookproof-check
  name: hookproof check
  description: Find faults in the project's Claude Code hooks, without running them.
  entry: hookproof check
  language: python
  pass_filenames: false
  always_run: true

- id: hookproof-test
  name: hookproof test
  description: Run the project's Claude Code hooks in a sandbox.
  entry: hookproof test --own-environment-last
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-push, manual]
