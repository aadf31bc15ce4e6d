#!/usr/bin/env bash
# Usage: race_test.sh RACE, where RACE is gpu_race linked with the emulated device.
# Every row runs on a tiny image, and gets a time and a copy to compare it with in the kit's table.
set -euo pipefail
table=$("$1" --side 8 | awk -f "$(dirname "$0")/../gpu/table.awk" | tail -n +3)
echo "$table"
grep -q '^| host-to-host' <<<"$table"
grep -q '^| resize:150%/f32x1' <<<"$table"
! grep -vE '^\| .+ \| 8 \| [0-9.]+ \| [0-9.]+%( SHORT)? \| - \| - \| - \|$' <<<"$table"
