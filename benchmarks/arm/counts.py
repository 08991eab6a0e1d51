"""The instructions that one inference executes, counted from qemu's log of the blocks that it runs."""

import os
import subprocess
from collections import Counter
from pathlib import Path

DATA = Path(os.environ.get("FOVEAL_TEST_DATA", Path(__file__).parents[3] / "shared" / "data"))
MODELS = {
    "ResNet-8, f32": "mlperf_tiny/pretrainedResnet.tflite",
    "ResNet-8, int8": "mlperf_tiny/pretrainedResnet_quant.tflite",
    "MobileNetV1 0.25 at 96, int8": "mlperf_tiny/vww_96_int8.tflite",
}
SETS = ["neon", "neon_dot", "neon_i8mm"]


def executed(build: Path, words: list[str], isa: str) -> Counter[bytes]:
    """By function, for one call of the command line."""
    reader, writer = os.pipe()
    options = ["-d", "in_asm,exec,nochain", "-D", f"/dev/fd/{writer}"]
    with (
        subprocess.Popen(
            [build / "emulate", *options, build / "foveal", *words],
            env=os.environ | {"QEMU_CPU": "max", "FOVEAL_ISA": isa},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[writer],
        ) as process,
        os.fdopen(reader, "rb") as log,
    ):
        os.close(writer)
        # A block is listed before it first runs, and each run of it logs the same line.
        sizes: Counter[int] = Counter()
        runs: Counter[bytes] = Counter()
        start = None
        for line in log:
            if line.startswith(b"Trace"):
                runs[line] += 1
            elif not line.startswith(b"0x"):
                start = None
            else:
                address = int(line.partition(b":")[0], 16)
                start = start or address
                sizes[start] = (address - start) // 4 + 1
    if process.returncode != 0:
        raise SystemExit(f"foveal {' '.join(words)} failed")
    totals: Counter[bytes] = Counter()
    for line, count in runs.items():
        totals[line.rpartition(b"] ")[2].strip()] += count * sizes[int(line.split(b"/")[1], 16)]
    return totals


def per_inference(build: Path, model: Path, isa: str) -> Counter[bytes]:
    """What one more run adds."""
    once, twice = (
        executed(build, ["bench", str(model), "--threads", "1", "--runs", runs], isa)
        for runs in "12"
    )
    return twice - once


def table(build: Path) -> list[list[str]]:
    """A row for each of the models that are at hand."""
    rows = [
        [name, *(f"{per_inference(build, DATA / file, isa).total() / 1e6:.2f}" for isa in SETS)]
        for name, file in MODELS.items()
        if (DATA / file).exists()
    ]
    return [["Millions of instructions", *(f"`{isa}`" for isa in SETS)], *rows]
