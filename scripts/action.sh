#!/usr/bin/env bash
# The last step of action.yml. $1 is the folder of migrate and its Python.
exec "$1/python" -I "$(dirname "$0")/action.py"
