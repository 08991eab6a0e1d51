"""The layers of networks as functions, and how PyTorch does the same."""

from collections.abc import Callable, Iterator
from typing import Any

import foveal as fv
import numpy as np
import torch
from torch.nn import functional
from torchvision import ops

from .arrays import array
from .grid import Case, Sample
from .tensor_cases import Operands, Peer, case, one

DEPTH = 16


def layer(name: str, variant: str, operands: Operands, pytorch: Peer, **rest: Any) -> Case:
    """In f32, unless it names other types."""
    usual = {"types": ["float32"], "sides": (64, 1024, 8), "share": 1e-3}
    return case(name, variant, operands, None, pytorch, **usual | rest)


def maps(sample: Sample, batch: int = 1) -> Any:
    """With as many elements as the sample has."""
    return array(sample, batch, DEPTH, sample.height // 4, sample.width // 4)


def with_maps(*shapes: tuple[int, ...], options: tuple[Any, ...] = ()) -> Operands:
    """Maps, weights of these shapes, and then options."""
    return lambda s: (
        maps(s),
        *(array(s, *shape, span=(0.1, 1), dense=True) for shape in shapes),
        *options,
    )


def normalization_cases() -> Iterator[Case]:
    """Softmaxes and norms."""
    floats = {"types": ("float32", "float16", "bfloat16")}
    for axis in (0, 1):
        yield layer("softmax", f"on {axis}", one(axis), torch.softmax, **floats)
    yield layer("log_softmax", "", one(1), torch.log_softmax, **floats)
    yield layer("layer_norm", "", one(), lambda x: functional.layer_norm(x, x.shape[1:]), **floats)
    yield layer("l2_normalize", "", one(), functional.normalize, **floats)
    each = (DEPTH,)
    yield layer(
        "batch_norm",
        "",
        with_maps(each, each, each, each),
        lambda x, scale, bias, mean, variance: functional.batch_norm(
            x, mean, variance, scale, bias
        ),
        **floats,
    )
    yield layer(
        "group_norm",
        "",
        with_maps(each, each, options=(4,)),
        lambda x, s, b, n: functional.group_norm(x, n, s, b),
        **floats,
    )
    yield layer("instance_norm", "", with_maps(), functional.instance_norm, **floats)
    yield layer("local_response_norm", "", with_maps(options=(5,)), functional.local_response_norm)


def window_cases() -> Iterator[Case]:
    """Convolutions, pooling and resampling."""
    for side in (1, 3):
        yield layer(
            "convolution", f"{side}×{side}", with_maps((32, DEPTH, side, side)), functional.conv2d
        )
    yield layer(
        "convolution",
        "depthwise",
        with_maps((DEPTH, 1, 3, 3)),
        lambda x, w: functional.conv2d(x, w, groups=DEPTH),
        options={"groups": DEPTH},
    )
    yield layer(
        "convolution",
        "one channel, 7×7",
        lambda s: (array(s, 1, 1, s.height, s.width), array(s, 1, 1, 7, 7, dense=True)),
        functional.conv2d,
    )
    yield layer("fft_convolution", "", with_maps((4, DEPTH, 15, 15)), functional.conv2d)
    yield layer(
        "deconvolution",
        "",
        with_maps((DEPTH, 8, 2, 2), options=(None, (2, 2))),
        functional.conv_transpose2d,
    )
    for kind, peer in ("max", functional.max_pool2d), ("average", functional.avg_pool2d):
        yield layer(
            "pooling",
            f"{kind} 2×2",
            with_maps(options=(kind, (2, 2), (2, 2))),
            lambda x, _, w, s, f=peer: f(x, w, s),
        )
        for side in (5, 31):
            yield layer(
                "pooling",
                f"{kind} {side}×{side} of a picture",
                lambda s, k=kind, n=side: (
                    array(s, 1, s.channels, s.height, s.width),
                    k,
                    (n, n),
                    (1, 1),
                ),  # type: ignore[misc]
                lambda x, _, w, s, f=peer: f(x, w, s),
                channels=(1, 3),
                sides=(64, 400, 1),
            )
    yield layer(
        "max_pool_with_indices",
        "",
        with_maps(options=((2, 2), (2, 2))),
        lambda x, w, s: functional.max_pool2d(x, w, s, return_indices=True),
        common=lambda ours, theirs: (ours[0], theirs[0]),
    )
    yield layer(
        "max_unpool",
        "",
        lambda s: (*fv.max_pool_with_indices(x := maps(s), (2, 2), (2, 2)), x.shape[2:]),
        lambda x, indices, size: functional.max_unpool2d(x, indices, 2, output_size=size),
    )
    for ours, theirs in ("nearest", "nearest-exact"), ("linear", "bilinear"), ("cubic", "bicubic"):
        yield layer(
            "resize",
            ours,
            lambda s, m=ours: (maps(s), (1, DEPTH, s.height // 2, s.width // 2), m),  # type: ignore[misc]
            lambda x, shape, _, m=theirs: functional.interpolate(x, shape[2:], mode=m),
        )
    yield layer(
        "grid_sample",
        "",
        lambda s: (maps(s), array(s, 1, s.height // 4, s.width // 4, 2, span=(-1, 1))),
        lambda x, grid: functional.grid_sample(x, grid, align_corners=False),
    )
    by_channel = (2, "channels_first")
    yield layer(
        "depth_to_space",
        "",
        with_maps(options=by_channel),
        lambda x, n, _: functional.pixel_shuffle(x, n),
    )
    yield layer(
        "space_to_depth",
        "",
        with_maps(options=by_channel),
        lambda x, n, _: functional.pixel_unshuffle(x, n),
    )
    yield layer("channel_shuffle", "", with_maps(options=(2,)), functional.channel_shuffle)
    yield layer(
        "space_to_batch",
        "",
        with_maps(),
        lambda x: (
            x[0].unflatten(2, (-1, 2)).unflatten(1, (-1, 2)).permute(2, 4, 0, 1, 3).contiguous()
        ),
    )
    yield layer(
        "batch_to_space",
        "",
        lambda s: (maps(s, 4),),
        lambda x: x.unflatten(0, (2, 2)).permute(2, 3, 0, 4, 1).contiguous(),
    )


def sequence_cases() -> Iterator[Case]:
    """Dense, recurrent and attending layers."""
    yield layer(
        "fully_connected",
        "",
        lambda s: (array(s, 8, s.width), array(s, dense=True)),
        functional.linear,
    )
    yield layer(
        "attention",
        "",
        lambda s: [array(s, 1, 4, s.width, 32, span=(-1, 1)) for _ in "qkv"],
        functional.scaled_dot_product_attention,
    )
    for name, gates, peer in (
        ("rnn", 1, torch.rnn_tanh),
        ("gru", 3, torch.gru),
        ("lstm", 4, torch.lstm),
    ):

        def operands(s: Sample, gates: int = gates) -> Any:
            units = s.width // 4
            weights = [
                array(s, 1, gates * units, units, span=(-0.1, 0.1), dense=True) for _ in "xh"
            ]
            return array(s, s.height // 8, 2, units), *weights

        def run(x: Any, weights: Any, recurrent: Any, peer: Any = peer) -> Any:
            zeros = x.new_zeros(1, *x.shape[1:])
            state = (zeros, zeros) if peer is torch.lstm else zeros
            return peer(x, state, [weights[0], recurrent[0]], False, 1, 0, False, False, False)

        yield layer(name, "", operands, run, common=lambda ours, theirs: (ours[0], theirs[0]))


def boxes(sample: Sample, count: int) -> Any:
    """Within the maps."""
    sides = [sample.width / 8, sample.height / 8]
    corners = sample.random.random((count, 2, 2)) * sides
    return corners.cumsum(1).reshape(-1, 4).astype(np.float32)


def detection_cases() -> Iterator[Case]:
    """Those that torchvision has too."""

    def regions(s: Sample) -> Any:
        return maps(s), np.pad(boxes(s, s.width // 8), [(0, 0), (1, 0)]), (7, 7)

    yield layer("roi_align", "", regions, lambda *x: ops.roi_align(*x, aligned=True))
    yield layer("roi_pool", "", regions, ops.roi_pool, outliers=0.02)
    yield layer(
        "nms",
        "",
        lambda s: (boxes(s, 4 * s.width), s.random.random(4 * s.width, np.float32), 0.5),
        ops.nms,
        common=lambda ours, theirs: (ours[0] if isinstance(ours, tuple) else ours, theirs),
    )
    yield layer(
        "in_top_k",
        "",
        lambda s: (array(s), s.random.integers(s.width, size=s.height), 5),
        lambda x, targets, k: (x > x.gather(1, targets[:, None])).sum(1) < k,
    )


def cases_without_peers() -> Iterator[Case]:
    """Neither library has these, so they are only timed."""

    def quantized(s: Sample, dtype: str, *shape: int) -> Any:
        return fv.tensor(array(s, *shape, dtype=dtype, dense=True), fv.Quantization(2**-11, 0))

    def quantized_step(s: Sample) -> Any:
        n = s.width // 4
        x, weights, recurrent, state = (
            quantized(s, "int8", rows, n) for rows in (2, 4 * n, 4 * n, 2)
        )
        return x, weights, recurrent, np.zeros(4 * n, np.int32), state, quantized(s, "int16", 2, n)

    def grid(s: Sample) -> tuple[int, int]:
        return s.height // 8, s.width // 8

    def scores(s: Sample, *shape: int) -> Any:
        return array(s, *shape, span=(0, 0.6), dense=True)

    operands: dict[str, Callable[[Sample], Any]] = {
        "anchors": lambda s: (boxes(s, 9), grid(s)),
        "box_transform": lambda s: (boxes(s, 8 * s.width), scores(s, 8 * s.width, 4)),
        "crop_resize": lambda s: (
            array(s, 1, s.height, s.width, 3),
            scores(s, 8, 4),
            np.zeros(8, int),
            (32, 32),
        ),
        "detection_output": lambda s: (
            scores(s, 1, s.width, 4),
            scores(s, 1, s.width, 21),
            np.stack([boxes(s, s.width)] * 2).reshape(2, -1),
        ),
        "detection_post_process": lambda s: (
            scores(s, 1, s.width, 4),
            scores(s, 1, s.width, 21),
            boxes(s, s.width),
            20,
        ),
        "locally_connected": lambda s: (array(s, 1, 4, *grid(s)), scores(s, *grid(s), 4, 4, 1, 1)),
        "prior_box": lambda s: (grid(s), s.shape, [16, 32]),
        "proposals": lambda s: (
            scores(s, 1, 9, *grid(s)),
            scores(s, 1, 36, *grid(s)),
            boxes(s, 9),
            s.shape,
        ),
        "quantized_lstm": quantized_step,
        "yolo": lambda s: (array(s, 1, 255, *grid(s)),),
        "output_stage": lambda s: (array(s, dtype="int32"), None, "fixed_point", [1 << 30]),
    }
    for name, make in operands.items():
        yield layer(name, "", make, None)


def all_cases() -> list[Case]:
    """Those above."""
    return [
        *normalization_cases(),
        *window_cases(),
        *sequence_cases(),
        *detection_cases(),
        *cases_without_peers(),
    ]
