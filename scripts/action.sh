#!/usr/bin/env bash
# The last step of action.yml. $1 is the folder of migrate and its Python.
set -euo pipefail
bin=$1
base=$MIGRATE_BASE

if [[ $MIGRATE_COMMAND != rename ]]; then
  refspec=()
  if [[ -z $base && -n ${GITHUB_BASE_REF:-} ]]; then
    base=refs/remotes/origin/$GITHUB_BASE_REF
    refspec=("+refs/heads/$GITHUB_BASE_REF:$base")
  fi
  if [[ $(git -C "$MIGRATE_ROOT" rev-parse --is-shallow-repository) == true ]]; then
    # If this fails, migrate says what is missing.
    git -C "$MIGRATE_ROOT" fetch --quiet --no-tags --no-recurse-submodules --unshallow \
      origin ${refspec[@]+"${refspec[@]}"} || true
  fi
fi

case $MIGRATE_COMMAND in
  verify) command=(verify ${base:+"$base"}) ;;
  rename) command=(rename --check) ;;
  prune-dead) command=(prune-dead --check ${base:+--since "$base"}) ;;
  *)
    echo "::error::The input 'command' must be verify, rename or prune-dead."
    exit 2
    ;;
esac

exec "$bin/python" -I -c '
import os, shlex, sys
try:
    more = shlex.split(os.environ["MIGRATE_ARGS"])
except ValueError as error:
    print(f"::error::The input args is badly quoted: {error}.")
    sys.exit(2)
os.execv(sys.argv[1], sys.argv[1:] + more)
' "$bin/migrate" "${command[@]}" --root "$MIGRATE_ROOT" --format github
