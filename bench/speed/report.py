"""Figures, and the table that shows them beside their targets."""

import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil


class Figure(NamedTuple):
    name: str
    measured: str
    must: str = ""
    aim: str = ""
    met: str = ""
    is_fault: bool = False  # a wrong answer, which no slow machine excuses


def against(name: str, measured: str, value: float, must: float, aim: float, unit: str) -> Figure:
    """Whether more or less is better follows from which side of `must` the aim lies on."""
    sign = 1 if aim < must else -1
    met = "aim" if sign * value <= sign * aim else yes_or_no(sign * value <= sign * must, "must")
    return Figure(name, measured, f"{must:,g}{unit}", f"{aim:,g}{unit}", met)


def yes_or_no(met: bool, yes: str = "yes") -> str:
    return yes if met else "**no**"


def milliseconds(action: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    action(*arguments)
    return (time.perf_counter() - started) * 1000


def spread(times: Sequence[float]) -> str:
    if not times:
        return "no such stop in the sample"
    p50, p95 = np.percentile(times, [50, 95])
    return f"p50 {p50:,.1f} ms, p95 {p95:,.1f} ms (n = {len(times):,})"


def table(figures: Iterable[Figure]) -> str:
    rows = [("Figure", "Measured", "Must", "Aim", "Met"), ("---",) * 5]
    rows += [(each.name, each.measured, each.must, each.aim, each.met) for each in figures]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def hardware() -> str:
    threads = f" (OMP_NUM_THREADS={limit})" if (limit := os.environ.get("OMP_NUM_THREADS")) else ""
    return (
        f"{_processor()}, {psutil.cpu_count()} logical cores{threads}, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()} {platform.machine()}, "
        f"Python {platform.python_version()}"
    )


def _processor() -> str:
    if sys.platform == "darwin":
        return subprocess.check_output(["sysctl", "-n", "machdep.cpu.brand_string"], text=True).strip()
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next((line.partition(": ")[2] for line in lines if line.startswith("model name")), "A CPU")
