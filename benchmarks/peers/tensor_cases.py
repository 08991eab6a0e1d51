"""The tensor functions that NumPy has too, with their main options, and how it and PyTorch do the same."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from .arrays import NUMPY, array
from .grid import PYTORCH, TYPES, Case, Sample

FLOATS = ("float32", "float64", "float16", "bfloat16")
# One type of each size, for what only moves elements.
WIDTHS = ("uint8", "float16", "float32", "int64")
# From 4,096 elements to about 4 million.
SIDES = (64, 2048, 1)

Operands = Callable[[Sample], Any]
Peer = Callable[..., Any] | None


def case(
    name: str, variant: str, operands: Operands, numpy: Peer, pytorch: Peer, **rest: Any
) -> Case:
    """On matrices, unless it names other channels."""
    peers = {name: peer for name, peer in ((NUMPY, numpy), (PYTORCH, pytorch)) if peer is not None}
    rest = {"channels": [1], "sides": SIDES} | rest
    return Case(name, variant, operands, peers, **rest)


def one(*options: Any, span: tuple[float, float] = (-4, 4)) -> Operands:
    """An array, and what follows it."""
    return lambda sample: (array(sample, span=span), *options)


def beside(other: Callable[[Sample], Any]) -> Operands:
    """An array, and another operand."""
    return lambda sample: (array(sample), other(sample))


def unary_cases() -> Iterator[Case]:
    """Functions of one element."""
    positive, inside = (0.1, 4.0), (-0.99, 0.99)
    spans = dict.fromkeys(["log", "log1p", "sqrt", "rsqrt", "reciprocal"], positive)
    spans |= dict.fromkeys(["asin", "acos", "atanh", "tan"], inside) | {"acosh": (1, 9)}
    shared = "abs acos acosh asin asinh atan atanh ceil cos cosh exp expm1 floor log log1p"
    for name in f"{shared} reciprocal round sign sin sinh sqrt square tan tanh".split():
        yield case(
            name, "", one(span=spans.get(name, (-4, 4))), getattr(np, name), getattr(torch, name)
        )
    for name in ("erf", "rsqrt", "sigmoid"):
        yield case(name, "", one(span=spans.get(name, (-4, 4))), None, getattr(torch, name))
    for name in ("elu", "gelu", "leaky_relu", "mish", "silu", "softplus", "softsign"):
        yield case(name, "", one(), None, getattr(functional, name))
    yield case("negate", "", one(), np.negative, torch.neg)
    yield case("identity", "", one(), np.copy, torch.clone)
    yield case("relu", "", one(), lambda x: np.maximum(x, 0), torch.relu)
    yield case("clip", "", one(-1, 2), np.clip, torch.clamp, types=FLOATS)
    yield case(
        "linear", "", one(2, 1), lambda x, a, b: x * a + b, lambda x, a, b: x * a + b, types=FLOATS
    )
    yield case("gelu_tanh", "", one(), None, lambda x: functional.gelu(x, approximate="tanh"))
    yield case("hard_sigmoid", "", one(), None, functional.hardsigmoid)
    yield case("hard_swish", "", one(), None, functional.hardswish)
    yield case("thresholded_relu", "", one(), None, lambda x: functional.threshold(x, 1, 0))
    for dtype in ("float32", "float16", "float64", "uint8", "int32", "int64"):
        yield case(
            "cast",
            f"to {dtype}",
            one(dtype, span=(0, 4)),
            lambda x, to: x.astype(to),
            lambda x, _, to=getattr(torch, dtype): x.to(to, copy=True),
            share=1e-3,
        )
    # A view costs the peers nothing, so here and below they are asked for a new array too.
    yield case(
        "bit_cast", "", one("int32"), lambda x, to: x.view(to).copy(), None, types=["float32"]
    )


def binary_cases() -> Iterator[Case]:
    """Functions of two elements, and the ways in which they broadcast."""

    def two(
        first: tuple[float, float] = (-4, 4), second: tuple[float, float] = (-4, 4)
    ) -> Operands:
        return lambda sample: (array(sample, span=first), array(sample, span=second))

    shared = "add subtract multiply minimum maximum less less_equal greater greater_equal not_equal"
    for name in f"{shared} bitwise_and bitwise_or bitwise_xor".split():
        yield case(name, "", two(), getattr(np, name), getattr(torch, name))
    yield case("equal", "", two(), np.equal, torch.eq)
    divisions = two((0, 4), (0.1, 2))
    yield case("divide", "floats", divisions, np.divide, torch.divide, types=FLOATS)
    integers = [dtype for dtype in TYPES if "int" in dtype]
    yield case("divide", "integers", divisions, np.floor_divide, torch.floor_divide, types=integers)
    for name in ("fmod", "remainder"):
        yield case(name, "", divisions, getattr(np, name), getattr(torch, name), outliers=0.01)
    yield case("power", "", two((0.1, 4), (0, 0.3)), np.power, torch.pow)
    yield case("power", "2", one(2), np.power, torch.pow)
    shifts = two((0, 4), (0, 0.4))
    yield case("shift_left", "", shifts, np.left_shift, torch.bitwise_left_shift)
    yield case("shift_right", "", shifts, np.right_shift, torch.bitwise_right_shift)
    yield case(
        "squared_difference",
        "",
        two(),
        lambda a, b: np.square(a - b),
        lambda a, b: torch.square(a - b),
    )
    yield case(
        "prelu",
        "",
        lambda sample: (array(sample), array(sample, sample.width)),
        None,
        functional.prelu,
    )
    others: dict[str, Callable[[Sample], Any]] = {
        "a number": lambda _: 3,
        "a row": lambda sample: array(sample, *sample.shape[1:]),
        "a column": lambda sample: array(sample, sample.height, *[1] * (len(sample.shape) - 1)),
    }
    for name, other in others.items():
        yield case("add", name, beside(other), np.add, torch.add, types=WIDTHS)
    few: dict[str, Any] = {"types": WIDTHS, "channels": (3, 4)}
    yield case(
        "multiply",
        "by channel",
        lambda s: (array(s), array(s, s.channels)),
        np.multiply,
        torch.mul,
        **few,
    )
    yield case(
        "multiply",
        "by pixel",
        lambda s: (array(s), array(s, s.height, s.width, 1)),
        np.multiply,
        torch.mul,
        **few,
    )
    yield case(
        "select", "", lambda s: (array(s, dtype="bool"), array(s), array(s)), np.where, torch.where
    )


def reduction_cases() -> Iterator[Case]:
    """Along axes."""
    peers: dict[str, tuple[Any, Any]] = {
        "sum": (np.sum, torch.sum),
        "mean": (np.mean, torch.mean),
        "max": (np.max, torch.amax),
        "arg_max": (np.argmax, torch.argmax),
    }
    for kind, (numpy, pytorch) in peers.items():
        types = FLOATS if kind == "mean" else TYPES
        # NumPy sums 16-bit floats down columns in 16 bits.
        loose: dict[str, Any] = {"types": types, "share": 0.05 * (kind in ("sum", "mean"))}
        for name, axis in ("of rows", 1), ("of columns", 0):
            yield case(
                "reduce",
                f"{kind} {name}",
                one(kind, [axis]),
                lambda x, *_, f=numpy, a=axis: f(x, a),
                lambda x, *_, f=pytorch, a=axis: f(x, a),
                **loose,
            )
        yield case(
            "reduce",
            f"{kind} of all",
            one(kind, span=(-3.9, 4)),
            lambda x, _, f=numpy: f(x),
            lambda x, _, f=pytorch: f(x),
            **loose,
        )
    for name, axes in ("of pixels", (0, 1)), ("of channels", (2,)):
        yield case(
            "reduce",
            f"sum {name}",
            one("sum", axes, span=(0, 4)),
            lambda x, _, a: np.sum(x, a),
            lambda x, _, a: torch.sum(x, a),
            types=("uint8", "float32"),
            channels=(3, 4),
            share=0.02,
        )
    for name, axis in ("along rows", 1), ("down columns", 0):
        yield case("cumulative_sum", name, one(axis), np.cumsum, torch.cumsum, share=0.05)
    for k in (5, 60):
        yield case("top_k", f"{k}", one(k), None, torch.topk, common=lambda a, b: (a[0], b[0]))
    yield case(
        "nonzero",
        "",
        lambda s: (array(s, dtype="bool").astype(s.dtype),),
        np.argwhere,
        torch.nonzero,
        types=("bool", *WIDTHS),
    )


def movement_cases() -> Iterator[Case]:
    """Functions that only move elements."""

    def moving(
        name: str, variant: str, operands: Operands, numpy: Peer, pytorch: Peer, **rest: Any
    ) -> Case:
        return case(
            name,
            variant,
            operands,
            numpy,
            pytorch,
            **{"types": WIDTHS, "channels": (1, 3, 4)} | rest,
        )

    def copied(view: Callable[..., Any]) -> tuple[Peer, Peer]:
        return lambda *x: view(*x).copy(), lambda *x: view(*x).clone(
            memory_format=torch.contiguous_format
        )

    def pair(*options: Any) -> Operands:
        return lambda sample: ([array(sample), array(sample)], *options)

    def swapped(sample: Sample) -> Any:
        return array(sample), (1, 0, 2)[: len(sample.shape)]

    yield moving("transpose", "", swapped, *copied(lambda x, _: x.swapaxes(0, 1)))
    yield moving(
        "transpose",
        "to planes",
        one((2, 0, 1)),
        *copied(lambda x, _: x.swapaxes(1, 2).swapaxes(0, 1)),
        channels=(3, 4),
    )
    yield moving(
        "transpose",
        "to pixels",
        lambda s: (array(s, s.channels, s.height, s.width), (1, 2, 0)),
        *copied(lambda x, _: x.swapaxes(0, 1).swapaxes(1, 2)),
        channels=(3, 4),
    )
    for name, axis in ("down", 0), ("across", 1), ("channels", 2):
        yield moving("reverse", name, one((axis,)), lambda x, a: np.flip(x, a).copy(), torch.flip)
    yield moving("slice", "", one([3, 5], [-9, -2]), *copied(lambda x, *_: x[3:-9, 5:-2]))
    yield moving(
        "slice",
        "in steps",
        one([0, 0], [9999, 9999], [0, 1], [2, 2]),
        *copied(lambda x, *_: x[::2, ::2]),
    )
    yield moving("reshape", "", one([-1]), *copied(lambda x, _: x.reshape(-1)), channels=[1])
    yield moving("flatten", "", one(), *copied(lambda x: x.reshape(len(x), -1)), channels=[3])
    yield moving(
        "broadcast",
        "",
        lambda s: (array(s, s.height, s.width, 1), (s.height, s.width, s.channels)),
        lambda x, shape: np.broadcast_to(x, shape).copy(),
        lambda x, shape: x.expand(shape).contiguous(),
        channels=[3],
    )
    for axis in (0, -1):
        yield moving("concat", f"on {axis}", pair(axis), np.concatenate, torch.cat)
        yield moving("stack", f"on {axis}", pair(axis), np.stack, torch.stack, channels=[1])
    yield moving(
        "split",
        "",
        lambda s: (array(s), 1, [9, s.width - 9]),
        lambda x, *_: (x[:, :9].copy(), x[:, 9:].copy()),
        lambda x, *_: (x[:, :9].contiguous(), x[:, 9:].contiguous()),
    )
    yield moving(
        "unstack",
        "",
        one(2),
        lambda x, axis: [part.copy() for part in np.unstack(x, axis=axis)],
        lambda x, axis: [part.contiguous() for part in x.unbind(axis)],
        channels=(3, 4),
    )
    yield moving("tile", "", one((1, 2)), np.tile, torch.tile, channels=[1])
    for mode in ("constant", "reflect"):
        yield moving(
            "pad",
            mode,
            lambda s, m=mode: (array(s), [(5, 5), (9, 9), (0, 0)][: len(s.shape)], m),  # type: ignore[misc]
            np.pad,
            (lambda x, *_: functional.pad(x, [0, 0, 9, 9, 5, 5][6 - 2 * x.ndim :]))
            if mode == "constant"
            else None,
        )
    for axis in (0, 1):

        def picked(s: Sample, axis: int = axis) -> Any:
            return array(s), s.random.permutation(s.shape[axis]), axis

        yield moving("gather", f"on {axis}", picked, np.take, lambda x, i, a: x.index_select(a, i))

        def scattered(x: Any, indices: Any, updates: Any, axis: int) -> Any:
            result = x.copy()
            result[(slice(None),) * axis + (indices,)] = updates
            return result

        yield moving(
            "scatter",
            f"on {axis}",
            lambda s, f=picked, a=axis: (*f(s)[:2], array(s), a),  # type: ignore[misc]
            scattered,
            lambda x, i, updates, a: x.index_copy(a, i, updates),
            channels=[1],
        )
    yield moving(
        "fill",
        "",
        lambda s: (s.shape, 3, s.dtype),
        np.full,
        lambda shape, value, dtype: torch.full(shape, value, dtype=getattr(torch, dtype)),
        channels=[1],
    )
    yield moving(
        "range",
        "",
        lambda s: (0, s.height * s.width, 1, s.dtype),
        np.arange,
        lambda a, b, step, dtype: torch.arange(a, b, step, dtype=getattr(torch, dtype)),
        types=("float32", "int64"),
        channels=[1],
    )


def product_cases() -> Iterator[Case]:
    """Of matrices, and of complex numbers."""
    shapes: dict[str, Callable[[int, int], tuple[tuple[int, ...], tuple[int, ...]]]] = {
        "matrices": lambda m, n: ((m, n), (n, m)),
        "matrix by vector": lambda m, n: ((m, n), (n,)),
        "vector by matrix": lambda m, n: ((m,), (m, n)),
        "vectors": lambda m, n: ((m * n,), (m * n,)),
        "small matrices": lambda m, n: ((m * n // 256, 16, 16),) * 2,
        "points by 3×3": lambda m, n: ((m * n // 4, 3), (3, 3)),
    }
    for name, shapes_of in shapes.items():
        yield case(
            "matmul",
            name,
            lambda s, f=shapes_of: [
                array(s, *shape, span=(-1, 1)) for shape in f(s.height, s.width)
            ],  # type: ignore[misc]
            np.matmul,
            torch.matmul,
            # The peers' other floats take minutes on some CPUs.
            types=["float32"],
            sides=(64, 1024 if name == "matrices" else 2048, 1),
            share=0.01,
        )
    complexes: dict[str, Any] = {"types": ["float32"], "channels": [2]}
    real, whole = torch.view_as_real, torch.view_as_complex
    yield case(
        "complex_multiply",
        "",
        lambda s: (array(s), array(s)),
        None,
        lambda a, b: real(whole(a) * whole(b)),
        **complexes,
    )
    yield case("fft", "", one(), None, lambda x: real(torch.fft.fft(whole(x))), **complexes)
    yield case("fft2", "", one(), None, lambda x: real(torch.fft.fft2(whole(x))), **complexes)
    for name, numpy, pytorch in (
        ("uniform", "random", torch.rand),
        ("normal", "standard_normal", torch.randn),
    ):
        yield case(
            "random_numbers",
            name,
            lambda s, n=name: (np.array([1]), s.shape, n),  # type: ignore[misc]
            lambda _, shape, __, f=getattr(np.random.default_rng(1), numpy): f(shape, np.float32),
            lambda _, shape, __, f=pytorch: f(shape),
            types=["float32"],
            common=lambda a, b: (np.std(a), np.std(np.asarray(b))),
            share=0.1,
        )


def all_cases() -> list[Case]:
    """Those above."""
    return [
        *unary_cases(),
        *binary_cases(),
        *reduction_cases(),
        *movement_cases(),
        *product_cases(),
    ]
