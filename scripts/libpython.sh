# shellcheck shell=bash
# With `update-environment: false`, setup-python leaves LD_LIBRARY_PATH alone. Its Python then
# starts only from the tool cache of a hosted runner, and not in a container or on one's own runner.
if ! "$PYTHON" -I -c "" 2>/dev/null; then
  LD_LIBRARY_PATH=$(dirname "$PYTHON")/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  export LD_LIBRARY_PATH
fi
