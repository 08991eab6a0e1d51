"""Times contenders in turns."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

OURS = "Foveal"

# Returns a list of arrays, or of things that NumPy can make arrays of.
Contender = Callable[[], Any]


@dataclass(frozen=True)
class Timing:
    """The median over all turns, and their interquartile range as a share of it."""

    milliseconds: float
    spread: float


@dataclass(frozen=True)
class Comparison:
    """One piece of work, timed for each contender."""

    work: str
    timings: dict[str, Timing]

    def speedup(self, *peers: str) -> float:
        """The time of the fastest of these peers, or by default of all, over ours."""
        rivals = peers or [name for name in self.timings if name != OURS]
        return (
            min(self.timings[name].milliseconds for name in rivals)
            / self.timings[OURS].milliseconds
        )


def wait_until_idle() -> None:
    """Thread pools spin for a while after their work, which would slow the next contender."""
    for _ in range(200):
        before = time.process_time()
        time.sleep(0.01)
        if time.process_time() - before < 0.001:
            return


def take_turn(contender: Contender, seconds: float) -> float:
    """The median of one burst of calls, in milliseconds, after some to wake threads and fill caches."""
    wait_until_idle()
    for _ in range(2):
        contender()
    times: list[float] = []
    while not times or sum(times) < seconds:
        start = time.perf_counter()
        contender()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def time_in_turns(
    work: str, contenders: Mapping[str, Contender], turns: int, seconds: float = 0.1
) -> Comparison:
    """Gives each contender the same number of turns, in an order that rotates."""
    names = list(contenders)
    samples: dict[str, list[float]] = {name: [] for name in names}
    for turn in range(turns):
        for name in names[turn % len(names) :] + names[: turn % len(names)]:
            samples[name].append(take_turn(contenders[name], seconds))
    timings = {}
    for name, times in samples.items():
        low, median, high = statistics.quantiles(times, n=4, method="inclusive")
        timings[name] = Timing(median, (high - low) / median)
    return Comparison(work, timings)
