#!/bin/sh
# Makes the data, which Git ignores and pfc links into every checkout, and starts the run.
set -e
python3 make_data.py
exec pfc run "$@"
