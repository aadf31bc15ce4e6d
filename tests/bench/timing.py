"""What the benchmarks of whole commands share."""

import os
import shutil
import statistics
import subprocess
import time
from pathlib import Path


def command(*words: str, runs: int = 3, warms_up: bool = True) -> tuple[float, float]:
    """The median seconds, and the peak MB. Whatever is named out.* is removed before each run."""
    times = []
    for _ in range(runs + warms_up):
        for path in Path().glob("out.*"):
            shutil.rmtree(path) if path.is_dir() else os.remove(path)
        start = time.perf_counter()
        subprocess.run(["/usr/bin/time", "-f", "%M", "-o", "peak", *words], check=True)
        times.append(time.perf_counter() - start)
    return statistics.median(times[-runs:]), int(Path("peak").read_text()) / 1024
