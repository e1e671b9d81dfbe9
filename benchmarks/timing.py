"""What every suite shares: the clock and the table."""

import statistics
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


def figure(value: float) -> str:
    """Three significant digits, without an exponent."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A Markdown table, printed a row at a time as the rows are measured."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
