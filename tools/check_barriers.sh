#!/bin/bash
# Runs the GPU's code path under ThreadSanitizer. Only the emulated modules are rebuilt, with the thread
# pool so that its synchronization is instrumented. The rest is copied from a build with the tests.
# Usage: tools/check_barriers.sh BUILD
set -euo pipefail
cd "$(dirname "$0")/.."
copy=$1/barriers

cmake -S . -B "$copy" -G Ninja --log-level=WARNING -DMANYCHAIN_CUDA=OFF -DCMAKE_BUILD_TYPE=Sanitize -DCMAKE_CXX_FLAGS="-fsanitize=thread -g1"
cmake --build "$copy" --parallel "$(nproc)" --target {probit,potts,graph,gaussian,zip,probe,own}-emulated
c++ -std=c++23 -O1 -fsanitize=thread -shared -fPIC -I. -Ihost/include host/runtime/thread_pool.cpp \
  -o "$copy"/lib/pool.so
cp "$1"/bin/conformance-tests "$copy"/conformance-tests
cp "$1"/lib/libmanychain.so "$copy"/lib
# Logit has the barriers of probit.
cp "$1"/lib/manychain/{*-baseline,logit-emulated}.so "$copy"/lib/manychain

# ThreadSanitizer does not support the widest address randomisation. Long statistical tests reach no code
# that the short ones miss.
setarch --addr-no-randomize env LD_LIBRARY_PATH="$copy/lib" \
  LD_PRELOAD="$(c++ -print-file-name=libtsan.so) $copy/lib/pool.so" \
  "$copy"/conformance-tests --gtest_brief=1 \
  --gtest_filter='*/emulated_warps3*-*Match*Posterior*:*MatchDistribution*:*FindsThe*:*SumsDiffer*:*LaddersAreRepeatable*' | tee "$copy"/log
grep -q 'PASSED  \] [1-9]' "$copy"/log
