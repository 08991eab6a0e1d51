"""Every tensor function, against the faster of NumPy and PyTorch."""

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from . import layer_cases, tensor_cases
from .arrays import VIEWS, convert
from .grid import Grid, run_trials, summary
from .report import Report

CASES = tensor_cases.all_cases() + layer_cases.all_cases()
GRID = Grid(CASES, VIEWS, convert, (TypeError, RuntimeError))
# Below this, the time is that of the call, which the suite of calls measures.
LEAST_SECONDS = 5e-6


def run(threads: list[int], turns: int, seed: int, only: str) -> Report:
    """Runs the grid at each thread count."""
    groups = {}
    for count in threads:
        torch.set_num_threads(count)
        with threadpool_limits(count), np.errstate(all="ignore"):
            trials = run_trials(GRID, count, turns, seed, only)
        groups[f"{count} thread{'s' * (count > 1)}"] = [
            trial for trial in trials if (trial.theirs or 0) > LEAST_SECONDS
        ]
    text = summary(groups, "the faster of NumPy and PyTorch", 0.7, seed)
    return Report(text, {}, packages=("foveal", "numpy", "torch"))
