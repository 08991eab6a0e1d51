"""The instructions that one inference executes, counted from qemu's log of the blocks that it runs."""

import os
import subprocess
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

DATA = Path(os.environ.get("FOVEAL_TEST_DATA", Path(__file__).parents[3] / "shared" / "data"))
CASES = [
    ("f32", "pretrainedResnet.tflite", "neon"),
    *(("int8", "pretrainedResnet_quant.tflite", isa) for isa in ["neon", "neon_dot", "neon_i8mm"]),
]
MODEL_RUN = b"_ZNK6foveal5Model3run"


def count_second_run(log: Iterable[bytes]) -> int:
    """From the second entry into Model::run to the third."""
    # A block is listed before it first runs, and each run of it logs the same line.
    sizes: Counter[int] = Counter()
    runs: Counter[bytes] = Counter()
    start, entry, entries = None, None, 0
    for line in log:
        if line.startswith(b"Trace"):
            entry = entry or (line if MODEL_RUN in line else None)
            entries += line == entry
            if entries == 2:
                runs[line] += 1
            elif entries == 3:
                return sum(n * sizes[int(block.split(b"/")[1], 16)] for block, n in runs.items())
        elif line.startswith(b"0x"):
            address = int(line.partition(b":")[0], 16)
            start = start or address
            sizes[start] = (address - start) // 4 + 1
        else:
            start = None
    raise SystemExit("the model did not run three times")


def per_inference(build: Path, model: Path, isa: str) -> int:
    """On one thread."""
    emulator = [str(build / "emulate"), "-d", "in_asm,exec,nochain", "-D", "/dev/stdout"]
    with subprocess.Popen(
        [*emulator, build / "foveal", "bench", model, "--threads", "1", "--runs", "2"],
        env=os.environ | {"QEMU_CPU": "max", "FOVEAL_ISA": isa},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as process:
        return count_second_run(process.stdout or [])


def table(build: Path) -> list[list[str]]:
    """It has rows only if the models are at hand."""
    rows = [
        [f"{kind}, `{isa}`", f"{per_inference(build, path, isa) / 1e6:.2f}"]
        for kind, file, isa in CASES
        if (path := DATA / "mlperf_tiny" / file).exists()
    ]
    return [["ResNet-8", "Millions of instructions"], *rows]
