name: migrate
description: Prove that a pull request is a mechanical refactor, or guard renames and dead code.
branding:
  icon: check-circle
  color: green

inputs:
  command:
    description: "`verify`, `rename` (has a retired name come back?) or `prune-dead` (is there new dead code?)."
    default: verify
  base:
    description: The revision to compare with. Defaults to the base of the pull request, merge group or push.
    default: ""
  args:
    description: More options for the command, quoted as in a shell but never expanded.
    default: ""
  accept:
    description: The ids of findings that a reviewer has signed off, parted by spaces, commas or lines.
    default: ""
  root:
    description: The project's folder in the checkout.
    default: .

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: "3.13"
        update-environment: false

    # Isolated and outside the checkout, so that no module of the change is imported.
    - name: Install migrate
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        source "$GITHUB_ACTION_PATH/scripts/libpython.sh"
        "$PYTHON" -I -m venv migrate-action
        migrate-action/bin/python -I -m pip install --quiet "$GITHUB_ACTION_PATH"

    - name: Run migrate
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        MIGRATE_COMMAND: ${{ inputs.command }}
        MIGRATE_BASE: ${{ inputs.base }}
        MIGRATE_ARGS: ${{ inputs.args }}
        MIGRATE_ACCEPT: ${{ inputs.accept }}
        MIGRATE_ROOT: ${{ inputs.root }}
      run: |
        source "$GITHUB_ACTION_PATH/scripts/libpython.sh"
        bash "$GITHUB_ACTION_PATH/scripts/action.sh" "$RUNNER_TEMP/migrate-action/bin"
