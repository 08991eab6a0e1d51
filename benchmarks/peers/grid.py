"""Times every case in every type and form that it takes, at sizes that a seed draws."""

import inspect
import re
import statistics
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter
from typing import Any

import foveal as fv
import numpy as np

from .report import table
from .timing import OURS, Contender, wait_until_idle

PYTORCH = "PyTorch"

TYPES = (
    *("float32", "float64", "float16", "bfloat16", "bool"),
    *("uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64"),
)
# Ranges of the longer side.
SIZES = {"small": (64, 200), "medium": (200, 900), "large": (900, 3840)}
TURN_SECONDS = 0.002
# A comparison looks at so many elements, evenly spread.
CHECKED_ELEMENTS = 20_000


@dataclass(frozen=True)
class Sample:
    """What one trial's operands are like."""

    dtype: str
    channels: int
    height: int
    width: int
    view: str
    random: np.random.Generator

    @property
    def shape(self) -> tuple[int, ...]:
        """Without an axis for a single channel."""
        return (self.height, self.width, self.channels)[: 2 + (self.channels > 1)]

    def __str__(self) -> str:
        return f"{self.dtype} {'×'.join(map(str, self.shape))}" + f", {self.view}" * bool(self.view)


@dataclass(frozen=True)
class Case:
    """A function with one choice of options. Each peer takes the same operands."""

    function: str
    variant: str
    operands: Callable[[Sample], Sequence[Any]]
    peers: Mapping[str, Callable[..., Any]]
    options: Mapping[str, Any] = field(default_factory=dict)
    # Only where a function takes others that this variant has no meaning for.
    types: Sequence[str] = TYPES
    channels: Sequence[int] = (1, 3, 4)
    # The least and the greatest side, and what both sides are a multiple of.
    sides: tuple[int, int, int] = (64, 3840, 1)
    # How far integers may differ, how far floats may as a share of the largest, and the share of the
    # elements that may differ more.
    levels: float = 0
    share: float = 1e-4
    outliers: float = 0
    # Puts our result and a peer's in a common form.
    common: Callable[[Any, Any], tuple[Any, Any]] | None = None

    def __str__(self) -> str:
        return f"{self.function} {self.variant}".strip()


@dataclass(frozen=True)
class Grid:
    """Cases, and how their operands reach each contender."""

    cases: Sequence[Case]
    views: Sequence[str]
    convert: Callable[[str, Any], Any]
    # What a peer raises for a type that it lacks.
    refusals: tuple[type[Exception], ...]


@dataclass(frozen=True)
class Trial:
    """The seconds of one call."""

    case: Case
    sample: Sample
    size: str
    ours: float
    theirs: float | None

    @property
    def ratio(self) -> float:
        """Our speed over the fastest peer's."""
        assert self.theirs is not None
        return self.theirs / self.ours


def draw(
    case: Case, dtype: str, channels: int, size: str, views: Sequence[str], seed: int
) -> Sample:
    """It depends on nothing but these, so that a case can be run again alone."""
    random = np.random.default_rng([seed, zlib.crc32(f"{case} {dtype} {channels} {size}".encode())])
    least, most, multiple = case.sides
    width = np.exp(random.uniform(*np.log(np.clip(SIZES[size], least, most))))
    height = max(width * random.uniform(0.5, 1 if width < 2160 else 0.5625), least)
    sides = (int(side) // multiple * multiple for side in (height, width))
    return Sample(dtype, channels, next(sides), next(sides), random.choice(views), random)


def as_arrays(result: Any) -> list[Any]:
    """Flat and thinned, from one result or several."""
    if isinstance(result, (tuple, list)):
        return [array for item in result for array in as_arrays(item)]
    if "bfloat16" in str(getattr(result, "dtype", "")):
        result = fv.cast(result)
    flat = np.asarray(result).reshape(-1)
    return [flat[:: flat.size // CHECKED_ELEMENTS | 1]]


def agree(case: Case, dtype: str, ours: Any, theirs: Any) -> bool:
    """Within the case's bounds, or for floats of 16 bits within their rounding."""
    if case.common is not None:
        ours, theirs = case.common(ours, theirs)
    share = max(case.share, {"float16": 0.01, "bfloat16": 0.05}.get(dtype, 0))
    for mine, other in zip(as_arrays(ours), as_arrays(theirs), strict=True):
        largest = np.abs(other[np.isfinite(other)], dtype=float).max(initial=0)
        bound = share * largest if mine.dtype.kind == "f" else case.levels
        if mine.shape != other.shape:
            return False
        close = np.isclose(mine.astype(float), other.astype(float), 0, bound, equal_nan=True)
        if np.count_nonzero(~close) > case.outliers * close.size:
            return False
    return True


def our_call(grid: Grid, case: Case, operands: Sequence[Any], device: fv.Device) -> Contender:
    """Work on a few points takes no device."""
    function = attrgetter(case.function)(fv)
    where = {"device": device} if "device" in inspect.signature(function).parameters else {}
    return partial(function, *grid.convert(OURS, operands), **case.options, **where)


def checked_contenders(
    grid: Grid, case: Case, sample: Sample, device: fv.Device
) -> dict[str, Contender]:
    """Foveal, and the peers that take this sample. Stops the run if their results differ."""
    operands = case.operands(sample)
    ours = our_call(grid, case, operands, device)
    contenders: dict[str, Contender] = {OURS: ours}
    result = ours()
    for name, peer in case.peers.items():
        try:
            contender = partial(peer, *grid.convert(name, operands))
            theirs = contender()
        except grid.refusals:
            continue
        if not agree(case, sample.dtype, result, theirs):
            raise SystemExit(f"{case}, {sample}: {OURS} and {name} disagree, so nothing was timed")
        contenders[name] = contender
    return contenders


def forms_of(grid: Grid, case: Case, device: fv.Device) -> Iterator[tuple[str, int]]:
    """The types and channels that the function takes."""
    for dtype in case.types:
        for channels in case.channels:
            operands = case.operands(draw(case, dtype, channels, "small", [""], 0))
            try:
                our_call(grid, case, operands, device)()
            except fv.Error:
                continue
            yield dtype, channels


def time_in_turns(contenders: Mapping[str, Contender], turns: int, threads: int) -> list[float]:
    """The median of each one's turns, of which each is the median of a short burst."""
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(turns):
        for name, contender in contenders.items():
            # The first call may find its memory cold. It counts only if it is long.
            start = time.perf_counter()
            contender()
            first = time.perf_counter() - start
            times = [first] if first > 10 * TURN_SECONDS else []
            end = start + first + TURN_SECONDS * (not times)
            while (start := time.perf_counter()) < end or not times:
                contender()
                times.append(time.perf_counter() - start)
            samples[name].append(statistics.median(times))
            # Idle threads spin for a while, and PyTorch's for longest.
            if threads > 1:
                wait_until_idle() if name == PYTORCH else time.sleep(0.0005)
    return [statistics.median(times) for times in samples.values()]


def run_trials(grid: Grid, threads: int, turns: int, seed: int, only: str) -> list[Trial]:
    """Of the cases whose names match `only`. It prints them all, the worst first."""
    device = fv.Device("cpu", threads=threads)
    trials = []
    for case in (case for case in grid.cases if re.search(only, str(case))):
        for dtype, channels in forms_of(grid, case, device):
            for size in SIZES:
                sample = draw(case, dtype, channels, size, grid.views, seed)
                contenders = checked_contenders(grid, case, sample, device)
                ours, *theirs = time_in_turns(contenders, max(turns // 3, 1), threads)
                trials.append(Trial(case, sample, size, ours, min(theirs, default=None)))
    for trial in sorted(trials, key=lambda trial: trial.ratio if trial.theirs else np.inf):
        ratio = f"{trial.ratio:.2f}x" if trial.theirs else "alone"
        print(f"{ratio}\t{1e6 * trial.ours:.1f} µs\t{trial.case}\t{trial.sample}")
    return trials


def summary(groups: Mapping[str, Sequence[Trial]], peer: str, bound: float, seed: int) -> str:
    """For each group of trials that have a peer: means by size and by type, and the worst cases."""
    lines, rows, worst = [], defaultdict(list), []
    for title, trials in groups.items():
        ratios = [trial.ratio for trial in trials]
        lines.append(
            f"{title}: over {len(ratios):,} cases the geometric mean is "
            f"**{statistics.geometric_mean(ratios):.2f}x** {peer}. "
            f"{np.mean(np.less(ratios, bound)):.1%} are below {bound}x, "
            f"and {np.mean(np.less(ratios, 0.5)):.1%} below 0.5x."
        )
        parts = defaultdict(list)
        for trial in trials:
            kind = trial.sample.dtype if "int" not in trial.sample.dtype else "integers"
            for part in (trial.size, kind, "views" if trial.sample.view else "dense"):
                parts[part].append(trial.ratio)
        for part in (*SIZES, "dense", "views", "integers", *TYPES):
            if part in parts:
                rows[part].append(f"{statistics.geometric_mean(parts[part]):.2f}x")
        by_function = {
            trial.case.function: trial for trial in sorted(trials, key=lambda trial: -trial.ratio)
        }
        worst += [
            [
                f"`{trial.case}`, {trial.sample}",
                title,
                f"{trial.ratio:.2f}x",
            ]
            for trial in sorted(by_function.values(), key=lambda trial: trial.ratio)[:5]
        ]
    means = table(["Mean", *rows], [list(row) for row in zip(groups, *rows.values(), strict=False)])
    heads = ["The worst case of the worst functions", "Threads", "Speed"]
    return "\n\n".join(["\n".join([*lines, f"The seed was {seed}."]), means, table(heads, worst)])
