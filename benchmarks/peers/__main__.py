"""The command line of the side-by-side benchmark."""

import argparse
import random
from importlib import import_module
from pathlib import Path

from .report import publish

SUITES = {
    "kernels": "kernel_suite",
    "networks": "network_suite",
    "fast": "fast_suite",
    "quantized": "quantized_suite",
    "quantizer": "quantizer_suite",
    "compressed": "compressed_suite",
    "transformers": "transformers_suite",
    "attention": "attention_suite",
    "detection": "detection_suite",
    "sampling": "sampling_suite",
    "speech": "speech_suite",
    "clients": "clients_suite",
    "streaming": "streaming_suite",
    "fourier": "fourier_suite",
    "footprint": "footprint_suite",
    "shapes": "shapes_suite",
    "pictures": "pictures_suite",
    "calls": "calls_suite",
    "threads": "threads_suite",
}

# These draw their sizes from a seed.
GRID_SUITES = {"vision": "vision_suite", "tensors": "tensor_suite"}

# These need an NVIDIA card or many cores, so they run only when they are named.
NAMED_SUITES = {"gpu": "gpu_suite", "server": "server_suite"}


def main() -> None:
    """Runs the chosen suites, and writes each one's results as it ends."""
    parser = argparse.ArgumentParser(prog="python -m peers", description=__doc__)
    parser.add_argument(
        "--suite", choices=[*SUITES, *GRID_SUITES, *NAMED_SUITES], help="run this one alone"
    )
    parser.add_argument(
        "--threads", type=int, nargs="+", default=[1, 2], help="the counts to compare at"
    )
    parser.add_argument(
        "--turns", type=int, default=9, help="per contender and piece of work, at least 2"
    )
    parser.add_argument(
        "--output",
        type=Path,
        default=Path(__file__).parents[2] / "docs",
        help="the folder of performance.md",
    )
    parser.add_argument("--seed", type=int, default=random.randrange(10_000), help="of the grids")
    parser.add_argument("--only", default="", help="a pattern for a grid's cases; writes nothing")
    arguments = parser.parse_args()
    for suite in [arguments.suite] if arguments.suite else SUITES | GRID_SUITES:
        module = import_module(f".{(SUITES | GRID_SUITES | NAMED_SUITES)[suite]}", __package__)
        drawing = (arguments.seed, arguments.only) if suite in GRID_SUITES else ()
        report = module.run(arguments.threads, max(arguments.turns, 2), *drawing)
        print(f"\n{report.text if arguments.only else publish(suite, report, arguments.output)}\n")


main()
