#!/bin/sh
# Usage: bench/gpu_check.sh [BUNDLE] [--only PATTERN]; --help lists the stages and the other options.
# PYTHON names the interpreter that has JAX and the other peers.
exec "${PYTHON:-python3}" "$(dirname "$0")/gpu_check.py" "$@"
