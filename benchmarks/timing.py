"""What every suite shares: the clock and the table."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence


def median_seconds(job: Callable[[], object], budget: float = 1.0, most: int = 200) -> float:
    """The median time of `job`, repeated until `budget` seconds or `most` runs are used."""
    times: list[float] = []
    while not times or (sum(times) < budget and len(times) < most):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


_MEASURED = """import sys
from bayesnet.cli import main
try: main()
finally: print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0], file=sys.stderr)"""


def measured_command(*arguments: object) -> str:
    """The time and peak memory of a bayesnet command, in a process of its own."""
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", _MEASURED, *map(str, arguments)], capture_output=True, check=True
    )
    return f"{time.perf_counter() - start:.1f} s, {int(done.stderr.split()[-1]) // 1024:,} MiB"


def figure(value: float) -> str:
    """Three significant digits, without an exponent."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A Markdown table, printed a row at a time as the rows are measured."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
