"""A model's inputs, from the user's files or from a seed."""

import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import Error
from .._model import Model, Port


def _by_input(model: Model, entries: list[str], ports: list[Port]) -> dict[str, str]:
    """Matches each "NAME=VALUE" or "VALUE" with one of the ports. Those without a name go in order."""
    names = model._input_aliases | {port.name: port.name for port in model.inputs}
    values: dict[str, str] = {}
    unnamed = []
    for entry in entries:
        if name := next((name for name in names if entry.startswith(f"{name}=")), None):
            if names[name] in values or all(port.name != names[name] for port in ports):
                raise Error(f'the input "{name}" is given twice')
            values[names[name]] = entry[len(name) + 1 :]
        elif "=" in entry and not Path(entry).exists():
            raise Error(
                f'the model has no input "{entry.partition("=")[0]}"; it takes {list(names)}'
            )
        else:
            unnamed.append(entry)
    free = [port.name for port in ports if port.name not in values]
    if len(unnamed) > len(free):
        raise Error(f"the model has no input left for {unnamed[len(free)]}")
    return values | dict(zip(free, unnamed, strict=False))


def _read(path: str, port: Port) -> NDArray[Any]:
    """NumPy's default types are wider than most models', so arrays are converted if they fit."""
    try:
        with Path(path).open("rb") as file:
            array = np.lib.format.read_array(file)
    except (OSError, ValueError) as error:
        raise Error(f"{path}: cannot read it as a .npy file: {error}") from None
    if array.dtype.kind in "biuf":
        with np.errstate(all="ignore"):
            converted = np.asarray(array, port.dtype, order="C")
        if array.dtype.kind == converted.dtype.kind == "f" or np.array_equal(converted, array):
            return converted
    raise Error(f'{path}: its values, of {array.dtype}, do not fit "{port.name}", of {port.dtype}')


def _parsed(shape: str) -> list[int]:
    if not re.fullmatch(r"\d+([x,]\d+)*", shape):
        raise Error(f"--shape: expected sizes such as 1x3x224x224, got {shape}")
    return [int(size) for size in re.split("[x,]", shape)]


def _usual_shape(port: Port) -> list[int]:
    """Open sizes are 1 for the batch, 224 for the sides of a picture, and otherwise 16."""
    if port.shape is None:
        raise Error(f'the input "{port.name}" has no declared shape: give one with --shape')
    usual = 224 if len(port.shape) == 4 else 16
    shape = [
        (usual if axis else 1) if size is None else size for axis, size in enumerate(port.shape)
    ]
    if None in port.shape:
        print(
            f"The input {port.name!r} has open sizes. Using {shape}; --shape chooses others.",
            file=sys.stderr,
        )
    return shape


def _seeded(port: Port, shape: list[int], random: np.random.Generator) -> NDArray[Any]:
    if port.dtype.startswith("float"):
        return np.asarray(random.standard_normal(shape), port.dtype)
    if port.dtype in ("int8", "uint8"):
        return random.integers(0, 256, shape, np.uint8).view(port.dtype)
    # Wider integers are usually indices, and 0 or 1 fits most tables. A mask hides nothing.
    return np.asarray(random.integers("mask" in port.name, 2, shape), port.dtype)


def make_inputs(model: Model, files: list[str], shapes: list[str]) -> dict[str, NDArray[Any]]:
    """Those without a file are seeded."""
    if any(port.dtype == "bfloat16" for port in [*model.inputs, *model.outputs]):
        raise Error("the model takes or gives bfloat16, which NumPy cannot pass to the peers")
    paths = _by_input(model, files, model.inputs)
    sizes = _by_input(model, shapes, [port for port in model.inputs if port.name not in paths])
    random = np.random.default_rng(1)
    inputs = {}
    for port in model.inputs:
        if port.name in paths:
            inputs[port.name] = _read(paths[port.name], port)
        else:
            shape = _parsed(sizes[port.name]) if port.name in sizes else _usual_shape(port)
            inputs[port.name] = _seeded(port, shape, random)
    return inputs
