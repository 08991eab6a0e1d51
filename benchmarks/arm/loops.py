"""The compiled inner loops of the products, through llvm-mca's models of Arm cores."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

MCA = "llvm-mca-19"
CORES = {"Cortex-A55": "cortex-a55", "Neoverse N1": "neoverse-n1", "Neoverse V2": "neoverse-v2"}


@dataclass(frozen=True)
class Tile:
    """The loop of a compiled file that has the most of one instruction."""

    name: str
    target: str
    file: str
    multiply: str
    cores: tuple[str, ...] = tuple(CORES)
    # Part of the names of the functions to look in.
    function: str = ""


TILES = [
    Tile("f32", "neon", "tiles/f32", "fmla"),
    Tile("f16", "neon_dot", "tiles/f16", "fmla"),
    Tile("bf16", "neon_bf16", "tiles/bf16", "bfmmla", ("Neoverse V2",)),
    Tile("int8, Armv8.0", "neon", "tiles/integers", "smlal", function="ByteProduct"),
    Tile("int16 for Winograd, Armv8.0", "neon", "tiles/integers", "smlal", function="ShortProduct"),
    Tile("int8, sdot", "neon_dot", "tiles/integers", "sdot"),
    Tile("int8, i8mm", "neon_i8mm", "tiles/integers", "usmmla", ("Neoverse V2",)),
]


def straight_loops(path: Path, function: str) -> list[list[str]]:
    """Each block of instructions that ends in its only branch, back to its start."""
    listing = subprocess.check_output(
        ["aarch64-linux-gnu-objdump", "--disassemble", "--no-show-raw-insn", path], text=True
    )
    listing = "\n".join(
        part for part in listing.split("\n\n") if function in part.partition("\n")[0]
    )
    loops = []
    block: dict[int, str] = {}
    for address, instruction in re.findall(r"(?m)^ +([0-9a-f]+):\t(.*?)(?:\s*//.*)?$", listing):
        block[int(address, 16)] = instruction
        if branch := re.match(r"(b|bl|b\.\w+|cbn?z|tbn?z)\t(.*?)([0-9a-f]+) <|ret", instruction):
            if branch[1] and (start := int(branch[3], 16)) in block:
                body = [text for at, text in block.items() if at >= start]
                loops.append([*body[:-1], f"{branch[1]} {branch[2]} 0"])
            block = {}
    return loops


def cycles(instructions: list[str], core: str) -> float:
    """Of one turn of a long loop, with every load served by the first-level cache."""
    turns = 200
    report = subprocess.check_output(
        [MCA, "-mtriple=aarch64", f"-mcpu={CORES[core]}", f"-iterations={turns}"],
        input="\n".join(instructions),
        text=True,
    )
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / turns


def table(build: Path) -> list[list[str]]:
    """A row per tile. The peak is the speed of its multiplies alone, in the same model."""
    rows = []
    for tile in TILES:
        path = (
            build / f"src/CMakeFiles/foveal_kernels_{tile.target}.dir/cpu/kernels/{tile.file}.cpp.o"
        )
        multiplies, loop = max(
            (
                ([line for line in loop if line.startswith(tile.multiply)], loop)
                for loop in straight_loops(path, tile.function)
            ),
            key=lambda pair: len(pair[0]),
        )
        shares = [
            f"{cycles(multiplies, core) / cycles(loop, core):.0%}" if core in tile.cores else ""
            for core in CORES
        ]
        spills = sum("[sp" in line for line in loop)
        rows.append([tile.name, f"{len(multiplies)} of {len(loop)}", str(spills), *shares])
    return [["Loop", "Multiplies among its instructions", "Spills", *CORES], *rows]
