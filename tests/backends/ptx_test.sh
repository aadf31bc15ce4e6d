#!/usr/bin/env bash
# Usage: ptx_test.sh FOLDER KERNEL.cu..., where nvcc kept its PTX in FOLDER.
# The GPU gives the CPU's floats only if no operation is fused, approximate, or flushes denormals.
set -euo pipefail
folder=$1
shift

# An add or multiply with no rounding mode is one that the assembler may fuse.
inexact='\b(fma|mad)\.[a-z.]*f(32|64)|\.approx\b|\.ftz\b|\bdiv\.full\b|\b(add|sub|mul)\.f(32|64)'
for sample in fma.rn.f32 sqrt.approx.f32 add.rn.ftz.f32 div.full.f32 mul.f64; do
  grep -qE "$inexact" <<<"$sample"
done
# A call of host code compiles without a warning, to an unresolved function or a trap.
unresolved='^\.extern \.func|\btrap;'

status=0
for kernel in "$@"; do
  ptx=$folder/$(basename "$kernel" .cu).ptx
  grep -q '\.entry' "$ptx"
  if grep -HnE -m 5 "$inexact|$unresolved" "$ptx"; then status=1; fi
done

for name in window_3x3 fused_fixed_blur fused_smooth pointwise maximum; do
  if ! grep -qE 'ld\.global\.nc\.v4\.[ubf]32' "$folder/$name.ptx"; then
    echo "$name has no 16-byte load"
    status=1
  fi
done
exit $status
