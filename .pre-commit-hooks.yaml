- id: migrate-rename
  name: retired names stay retired
  description: Fail when a name that a recorded rename retired has come back.
  entry: migrate rename --check
  language: python
  pass_filenames: false
  always_run: true

- id: migrate-dead-code
  name: no new dead code
  description: Fail when the commit leaves code dead that was not dead before.
  entry: migrate prune-dead --check
  args: [--since, HEAD]
  language: python
  pass_filenames: false
  always_run: true

- id: migrate-verify
  name: the branch is a mechanical refactor
  description: Run the gate against the default branch. Most commits are not refactors, so it runs on request.
  entry: migrate verify
  language: python
  pass_filenames: false
  always_run: true
  stages: [manual]
  minimum_pre_commit_version: 3.2.0
