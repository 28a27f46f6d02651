#!/bin/bash
# Gathers what bench/gpu_check.sh needs into one directory that runs on a machine with no development packages.
# Usage: bench/gpu_bundle.sh BUILD BUNDLE
set -euo pipefail
build=$1
bundle=$2
programs=("$build"/bin/{manychain,conformance-tests,rate-server})

if [ ! -e "$build/lib/manychain/runtime-cuda.so" ]; then
  echo "$build has no CUDA modules; put nvcc on the PATH and build afresh" >&2
  exit 1
fi
# Modules of an earlier bundle must not outlive the build that made them.
[ ! -e "$bundle/commit" ] || rm -rf "${bundle:?}"/{bin,lib}
mkdir -p "$bundle/bin" "$bundle/lib"
cp "${programs[@]}" "$bundle/bin"
tar --create --dereference --directory "$build/lib" --exclude='*-emulated.so' --exclude=hwy/contrib \
  --exclude=hwy/tests --exclude=CMakeLists.txt libmanychain.so manychain | tar --extract --directory "$bundle/lib"
ldd "${programs[@]}" |
  awk '$1 ~ /^lib(stdc\+\+|gcc_s|fmt|csv|utf8proc|minizip|gtest|gmock)/ { print $3 }' | sort -u | xargs -r cp -L -t "$bundle/lib"
strip "$bundle"/bin/* "$bundle"/lib/*.so* "$bundle"/lib/manychain/*.so
git describe --always --dirty >"$bundle/commit"
du -sh "$bundle"
