#!/usr/bin/env bash
# Every GPU check and benchmark: benchmarks/gpu.sh [FOLDER]
#
# Needs the test extra. The benchmarks also need their files in TORCH_MVC_DATA, or a network.
# A failed step does not stop the rest. As each step runs, its output is added to FOLDER/log.txt,
# and its outcome to FOLDER/summary.txt. PYTHON names the interpreter.
set -uo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
out=${1:-$root/outputs/gpu/$(date +%Y-%m-%d_%H-%M-%S)}
mkdir -p "$out" && out=$(cd "$out" && pwd) && cd "$root" || exit
export PYTHONUNBUFFERED=1
trap 'exit 130' INT
failed=0

# step SECONDS ARGUMENTS...: run Python for at most that long.
step() {
    local limit=$1 start=$SECONDS outcome=ok
    shift
    echo "== $*" | tee -a "$out/log.txt"
    timeout --foreground --kill-after 2 "$limit" "${PYTHON:-python}" "$@" 2>&1 | tee -a "$out/log.txt" || {
        outcome="FAILED with status $?"
        failed=1
    }
    echo "$outcome in $((SECONDS - start)) s: $*" >>"$out/summary.txt"
}

benchmark() {
    step "$1" -m "benchmarks.$2" --device cuda "${@:3}"
}

# The headline commands and the tests share five minutes. What the commands leave goes to the tests.
for method in dimcles subspace_fusion dwmvc auto; do
    step 55 train.py "method=$method" dataset=orl device=cuda "hydra.run.dir='$out/$method'"
done
step $((295 - SECONDS)) -m pytest -v -n auto --maxprocesses 12 -k cuda --slow --tb=short

# The benchmarks, from small to large.
benchmark 300 dimcles speed
benchmark 300 subspace_fusion speed
benchmark 300 speed suite
benchmark 300 dwmvc kernel speed
benchmark 600 baselines beside_dimcles linear_time
benchmark 600 auto speed
benchmark 600 dimcles defaults tuned
benchmark 600 subspace_fusion defaults tuned
benchmark 600 dwmvc reuters suite
benchmark 900 auto counts confidence
benchmark 900 speed steps gaps
benchmark 900 large recall growth million
benchmark 900 speed scaling

cat "$out/summary.txt"
exit $failed
