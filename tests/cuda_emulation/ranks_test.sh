#!/usr/bin/env bash
# Usage: ranks_test.sh TOOL, where TOOL is imgfilt linked with the emulated device.
# A rank whose GPU has died fails the file that it was at, and leaves the others to the rest.
set -euo pipefail
tool=$1
if [[ ! -e $(dirname "$tool")/imgfilt-mpi.so ]] || ! command -v mpirun >/dev/null; then
  echo "SKIPPED: no MPI"
  exit 77
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 ASAN_OPTIONS=detect_leaks=0
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_odls_base_sigkill_timeout=0

mkdir in
for number in $(seq 60); do echo "P2 2 1 255 $number 0" >"in/$number.pgm"; done
rank=("$tool" --mpi -b cuda -j 1 --json -f invert in -o out/)

# expect FAILURES LAUNCH LAUNCH: the launches that kill the GPUs of rank 0 and rank 1, or 0 for none. The probe is the first.
expect() {
  rm -rf out
  mpirun -n 1 env EMULATED_FATAL_LAUNCH="$2" "${rank[@]}" : -n 1 env EMULATED_FATAL_LAUNCH="$3" "${rank[@]}" \
    >report 2>message || true
  local counts
  counts="$(grep -c '"failed"' report) failed, $(find out -name '*.pgm' | wc -l) written, $(wc -l <report) reported"
  [[ $counts == "$1 failed, $((60 - $1)) written, 60 reported" ]] && return
  echo "with fatal launches $2 and $3: $counts" >&2
  exit 1
}
expect 1 0 2
expect 1 2 0
expect 59 3 2
