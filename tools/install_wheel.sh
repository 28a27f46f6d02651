#!/bin/bash
# Builds the Python package and installs it in a new environment, inside a build directory.
# Usage: tools/install_wheel.sh BUILD PYTHON sdist|git. The environment is BUILD/from-sdist or BUILD/from-git.
set -euo pipefail
cd "$(dirname "$0")/.."
build=$(realpath "$1")
environment=$build/from-$3

# Unpacked below CCACHE_BASEDIR and built in a directory of the same name, the sources meet what make has cached.
export TMPDIR=$build/unpacked CXX=${CXX:-c++}
mkdir -p "$TMPDIR"
"$2" -m venv "$environment"
pip=("$environment/bin/pip" --quiet --disable-pip-version-check)
"${pip[@]}" install 'pip>=23.1'
"${pip[@]}" uninstall --quiet --yes manychain
build_directory_setting=--config-settings=build-dir=$(basename "$build")

if [ "$3" = git ]; then
  "${pip[@]}" install --no-deps "$build_directory_setting" "git+file://$PWD"
else
  "${pip[@]}" install --no-compile build pytest
  rm -rf "$build/dist"
  "$environment/bin/python" -m build --quiet --sdist --outdir "$build/dist"
  "${pip[@]}" wheel --no-deps --no-cache-dir "$build_directory_setting" --wheel-dir "$build/dist" "$build"/dist/*.tar.gz
  "${pip[@]}" install --no-compile "$(echo "$build"/dist/*.whl)[arviz]"
fi
