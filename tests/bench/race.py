#!/usr/bin/env python3
"""race.py MODE BENCH_KERNELS...: runs builds of the kernel benchmark, each with its own OpenCV, and prints one table.

Each row has imgfilt's middle time of those builds, and the fastest of their rivals. MODE is race,
windows or tone, or several with commas between.
"""

import statistics
import subprocess
import sys
from collections import defaultdict
from itertools import product


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    ours: dict[str, list[float]] = defaultdict(list)
    rivals: dict[str, list[tuple[float, str]]] = defaultdict(list)
    for mode, program in product(sys.argv[1].split(","), sys.argv[2:]):
        _, _, heading, _, *rows = subprocess.check_output([program, mode], text=True).splitlines()
        version = heading.split("OpenCV ")[1].split()[0]
        for row in rows:
            name, own, rival, *_ = row.strip("| ").split(" | ")
            ours[name].append(float(own))
            rivals[name].append((float(rival), version))
    print("| filter | imgfilt ms | OpenCV ms | its version | times faster |\n|---|--:|--:|---|--:|")
    ratios = []
    for name, times in ours.items():
        middle, (best, version) = statistics.median(times), min(rivals[name])
        ratios.append(best / middle)
        print(f"| {name} | {middle:.1f} | {best:.1f} | {version} | {ratios[-1]:.1f} |")
    print(f"\nThe geometric mean is {statistics.geometric_mean(ratios):.1f}.")


if __name__ == "__main__":
    main()
