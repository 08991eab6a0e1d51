"""Prints the milliseconds from opening a model to its first result, and the peak megabytes that took.

    python -m peers.first_result RUNTIME MODEL INPUTS.npz

It needs a process of its own. The runtime's import counts for neither figure.
"""

import re
import sys
import time
from importlib import import_module
from pathlib import Path

import numpy as np

from .runtimes import ONNX_RUNTIMES, ORT


def megabytes(field: str) -> float:
    """One of the kernel's memory figures for this process."""
    return (
        int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6
    )


def main(runtime: str, model: str, arrays: str) -> None:
    """Measures one load and one run."""
    inputs = dict(np.load(arrays))
    import_module("onnxruntime" if runtime == ORT else runtime.lower())
    resident = megabytes("VmRSS")
    start = time.perf_counter()
    ONNX_RUNTIMES[runtime](Path(model), 1)(inputs)
    print(1000 * (time.perf_counter() - start), megabytes("VmHWM") - resident)


if __name__ == "__main__":
    main(*sys.argv[1:])
