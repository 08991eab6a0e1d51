"""Checks that contenders agree, and then times them in turns."""

from collections.abc import Mapping
from typing import Any

from foveal.compare.agreement import difference
from foveal.compare.timing import (
    OURS,
    Comparison,
    Contender,
    Timing,
    time_in_turns,
    wait_until_idle,
)

__all__ = [
    "OURS",
    "Comparison",
    "Contender",
    "Timing",
    "check_agreement",
    "compare",
    "wait_until_idle",
]


def check_agreement(work: str, results: Mapping[str, list[Any]], tolerance: float = 1e-4) -> None:
    """Stops the run if a peer's results differ from ours by more than a share of their magnitude."""
    for name, arrays in results.items():
        for ours, theirs in zip(results[OURS], arrays, strict=True):
            if not difference(ours, theirs) <= tolerance:
                raise SystemExit(f"{work}: {OURS} and {name} disagree, so nothing was timed")


def compare(
    work: str, contenders: Mapping[str, Contender], turns: int, seconds: float = 0.1
) -> Comparison:
    """Times them, and prints the medians as a sign of progress."""
    comparison = time_in_turns(work, contenders, turns, seconds)
    medians = [
        f"{name} {timing.milliseconds:.3g} ms" for name, timing in comparison.timings.items()
    ]
    print(f"{work}: {', '.join(medians)}", flush=True)
    return comparison
