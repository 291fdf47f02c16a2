#!/usr/bin/env bash
# Every GPU check and benchmark. Needs the test extra, and the benchmark files or a network.
set -euo pipefail
cd "$(dirname "$0")/.."

python -m benchmarks.dimcles --device cuda speed defaults tuned
python -m benchmarks.dwmvc --device cuda speed kernel reuters suite
python -m benchmarks.subspace_fusion --device cuda speed defaults tuned
python -m benchmarks.auto --device cuda speed scaling counts confidence
python -m benchmarks.speed --device cuda suite steps gaps scaling
python -m pytest -q -k cuda
