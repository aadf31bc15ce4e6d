#!/usr/bin/env bash
# Usage: tool_test.sh TOOL, where TOOL is imgfilt linked with the emulated device.
set -euo pipefail
tool=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
fail() {
  echo "$1" >&2
  exit 1
}

{
  echo "P2 40 600 255"
  seq 24000 | awk '{ print $1 * $1 % 251 }'
} >in.pgm
chain=(-f median:3 -f unsharp -f normalize in.pgm)
"$tool" -b scalar "${chain[@]}" -o scalar.png
"$tool" -b cuda "${chain[@]}" -o cuda.png
cmp scalar.png cuda.png
"$tool" compare --size 70x19x3 --runs 3 >/dev/null

mkdir out
for call in cudaMalloc cudaLaunchKernelEx cudaMemcpy2DAsync cudaEventSynchronize; do
  status=0
  EMULATED_FAILURE=$call "$tool" -b cuda -f emboss in.pgm -o out/result.png 2>message || status=$?
  ((status == 1)) || fail "a failing $call gave exit code $status: $(<message)"
  grep -q "CUDA could not .*: injected failure" message || fail "a failing $call gave: $(<message)"
  [[ -z $(ls -A out) ]] || fail "a failing $call left $(ls -A out)"
done

# A device that computes wrongly, and reports no error.
status=0
EMULATED_LOST_WORK=1 "$tool" -b cuda --verify -f emboss in.pgm -o out/result.png 2>message || status=$?
((status == 3)) || fail "wrong pixels gave exit code $status: $(<message)"
[[ -z $(ls -A out) ]] || fail "wrong pixels left $(ls -A out)"

# Work that `auto` gives to a large GPU, which dies at its first kernel after the probe.
{ echo "P5 5000 4000 65535" && head -c 40000000 /dev/zero; } >large.pgm
EMULATED_MULTIPROCESSORS=1000 EMULATED_FATAL_LAUNCH=2 "$tool" -j 1 -f median:31 large.pgm -o auto.pgm 2>message
[[ $(grep -c "launch failure; the CPU takes over" message) == 1 ]] || fail "a dead GPU under auto gave: $(<message)"
cmp <(tail -c 40000000 large.pgm) <(tail -c 40000000 auto.pgm)

# The same work, on a GPU whose results are wrong.
EMULATED_MULTIPROCESSORS=1000 EMULATED_LOST_WORK=1 "$tool" -j 1 -f median:31 -f invert large.pgm -o auto.pgm 2>message
[[ $(grep -c "wrong result.*report.*the CPU takes over" message) == 1 ]] || fail "a wrong GPU under auto gave: $(<message)"
cmp <(head -c 40000000 /dev/zero | tr '\0' '\377') <(tail -c 40000000 auto.pgm)
