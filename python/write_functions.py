"""Writes foveal/_functions.py and foveal/vision.py: a typed and documented function for each
operator, or for each of its entries in src/."""

import re
import sys
import textwrap
from importlib import import_module
from pathlib import Path
from typing import Any

IMPORTS = """from collections.abc import Sequence
from math import inf
from typing import Any, Literal, overload

from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._call import DeviceLike, Operand, Output, call, find
from ._core import Quantization, Tensor
from ._graph import Value
"""

# By the prefix of the functions' names.
MODULES = {
    "": ("_functions.py", "Foveal's operators."),
    "vision": (
        "vision.py",
        "Classic vision. An image is [height, width] or [height, width, 1 to 4 channels], and a size is\n"
        "(height, width), or one number for both.",
    ),
}

# The parts of `vision` that are no operators, and are written by hand.
HOST_MODULES = ("_drawing", "_features", "_geometry", "_shapes")

# What the first input may be, and what the result then is.
KINDS = [("Value", "Value"), ("Tensor", "Tensor"), ("ArrayLike", "NDArray[Any]")]


def signature(
    function: dict[str, Any], first: str, result: str, counting: str = "bool = False"
) -> str:
    """The `def` line, with the given types for the first input and the result."""
    parameters = []
    keywords = []
    for index, name in enumerate(function["inputs"]):
        kind = first if index == 0 else "Operand"
        if name.endswith("*"):
            parameters.append(f"{name[:-1]}: Sequence[{kind}]")
        elif name.endswith("?"):
            parameters.append(f"{name[:-1]}: {kind} | None = None")
        elif name.endswith("="):
            keywords.append(f"{name[:-1]}: {kind} | None = None")
        else:
            parameters.append(f"{name}: {kind}")
    parameters += [
        f"{name}: {kind}{' = ' * bool(default)}{default}"
        for name, kind, default in function["options"]
    ]
    parameters += ["*", *keywords, 'device: DeviceLike = "cpu"']
    if function["result"] == "one":
        parameters.append("out: Output | None = None")
    elif result != "Any" and (function["result"] == "several" or result == "Value"):
        result = f"tuple[{result}, ...]"
    if function["result"] == "found":
        parameters.append(f"return_count: {counting}")
    return f"def {function['name'].rpartition('.')[2]}({', '.join(parameters)}) -> {result}:"


def header_comment(operator: str) -> str:
    """What the public headers say above an operator's struct."""
    pattern = rf'((?:///.*\n)+)struct \w+ {{\n.* name = "{re.escape(operator)}";'
    for header in (Path(__file__).parents[1] / "include").rglob("*.hpp"):
        if found := re.search(pattern, header.read_text(encoding="utf-8")):
            return " ".join(found[1].replace("///", " ").split())
    raise SystemExit(f"no header has a comment for the operator {operator}")


def definition(index: int, function: dict[str, Any]) -> str:
    """The overloads and the body of one function."""
    inputs = [
        f"*{name[:-1]}" if name.endswith("*") else name.rstrip("?=") for name in function["inputs"]
    ]
    options = [name for name, _, _ in function["options"]]
    out = "out" if function["result"] == "one" else "None"
    overloads: list[tuple[str, ...]] = list(KINDS) if inputs else []
    caller = "call"
    if function["result"] == "found":
        caller, out = "find", "return_count"
        overloads[1:] = [
            overload
            for first, result in KINDS[1:]
            for overload in [
                (first, result, "Literal[False] = False"),
                (first, f"tuple[{result}, int]", "Literal[True]"),
            ]
        ]
    doc = function["doc"] or header_comment(function["operator"])
    lines = [f"@overload\n{signature(function, *kinds)} ..." for kinds in overloads]
    lines += [
        signature(function, "Operand", "Any"),
        textwrap.indent(f'"""{textwrap.fill(doc, 88)}"""', "    "),
        f"    return {caller}({index}, [{', '.join(inputs)}], [{', '.join(options)}], device, {out})",
    ]
    return "\n".join(lines)


def public_names(module: str) -> list[str]:
    """The functions and classes that a module of the package defines for users."""
    source = (Path(__file__).parent / "foveal" / f"{module}.py").read_text(encoding="utf-8")
    return sorted(set(re.findall(r"^(?:def|class) ([A-Za-z]\w*)", source, re.MULTILINE)))


def main() -> None:
    """Writes the modules into the current folder. The argument is the extension's folder."""
    # Not through PYTHONPATH, which is how pip's build environment provides NumPy.
    sys.path.insert(0, sys.argv[1])
    functions = list(enumerate(import_module("_core").functions()))
    for prefix, (file, summary) in MODULES.items():
        own = [entry for entry in functions if entry[1]["name"].rpartition(".")[0] == prefix]
        names = sorted(function["name"].rpartition(".")[2] for _, function in own)
        header = f'"""{summary}"""\n\n# Generated by write_functions.py.\n\n{IMPORTS}'
        for module in HOST_MODULES if prefix else ():
            header += "".join(f"from .{module} import {name}\n" for name in public_names(module))
            names += public_names(module)
        parts = [header, f"__all__ = {names}", *(definition(*entry) for entry in own)]
        Path(file).write_text("\n\n\n".join(parts) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
