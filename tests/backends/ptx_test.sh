#!/usr/bin/env bash
# Usage: ptx_test.sh FOLDER GPUS SOURCE.cu..., where nvcc kept its PTX for GPUS in FOLDER.
# The GPU gives the CPU's floats only if no operation is fused, approximate, or flushes denormals.
set -euo pipefail
folder=$1
gpus=$2
shift 2

# An add or multiply with no rounding mode is one that the assembler may fuse.
inexact='\b(fma|mad)\.[a-z.]*f(32|64)|\.approx\b|\.ftz\b|\bdiv\.full\b|\b(add|sub|mul)\.f(32|64)'
for sample in fma.rn.f32 sqrt.approx.f32 add.rn.ftz.f32 div.full.f32 mul.f64; do
  grep -qE "$inexact" <<<"$sample"
done
# A call of host code compiles without a warning, to an unresolved function or a trap.
unresolved='^\.extern \.func|\btrap;'

# With several generations of GPU, the files are NAME.compute_90.ptx and the like.
files=()
for source in "$@"; do files+=("$folder/$(basename "$source" .cu)".*ptx); done
ptx_of() { awk -v name="$1" '/\.entry/ { inside = index($0, name) } inside' "${files[@]}"; }

status=0
if grep -HnE -m 5 "$inexact|$unresolved" "${files[@]}"; then status=1; fi

for kernel in slide_3x3 blur_tile smooth_tile map_samples raise_maxima; do
  if ! grep -qE 'ld\.global\.nc\.v4\.[ubf]32' <(ptx_of $kernel); then
    echo "$kernel has no 16-byte load"
    status=1
  fi
done

# From sm_90 on, one instruction takes the greater of two pairs of samples. Only that generation's PTX has it.
if [[ $gpus == *sm_90* ]] && ! grep -q 'max\.u16x2' <(ptx_of select_medians); then
  echo "sm_90 has no packed maximum"
  status=1
fi
exit $status
