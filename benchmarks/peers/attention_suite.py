"""Attention alone against PyTorch, and a language model's decoding against ONNX Runtime."""

import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import foveal as fv
import numpy as np
import onnx
import torch

from . import runtimes, transformer_models
from .network_suite import EXPORTS
from .quantization import quantize_blocks, quantize_dynamically
from .report import Report, table, timing_table
from .runtimes import ORT
from .shapes_suite import milliseconds, peer_stream
from .timing import OURS, Comparison, check_agreement, compare, wait_until_idle

TOKENS_PER_TURN = 4


def compare_attention(tokens: int, causal: bool, threads: int, turns: int) -> Comparison:
    """Six heads of 64."""
    arrays = np.random.default_rng(1).standard_normal((3, 1, 6, tokens, 64), np.float32)
    torch.set_num_threads(threads)
    contenders = {
        OURS: partial(
            fv.attention, *arrays, causal=causal, device=fv.Device("cpu", threads=threads)
        ),
        "PyTorch": partial(
            torch.nn.functional.scaled_dot_product_attention,
            *torch.from_numpy(arrays),
            is_causal=causal,
        ),
    }
    title = f"{tokens:,} tokens{', causal' * causal}"
    check_agreement(title, {name: [np.asarray(call())] for name, call in contenders.items()})
    return compare(title, contenders, turns)


def feed(begin: int, end: int) -> dict[str, Any]:
    """The tokens at those places."""
    places = np.arange(begin, end)[None]
    return {
        "input_ids": 1000 + places,
        "attention_mask": np.ones((1, end), np.int64),
        "position_ids": places,
    }


def decoding(
    path: Path, feedback: dict[str, str], context: int, threads: int, turns: int
) -> tuple[float, float]:
    """Our milliseconds for each token after a prompt of that length, and ONNX Runtime's."""
    model = fv.Model(path, fv.Device("cpu", threads=threads))
    steps: list[Callable[[Any], Any]] = [
        partial(model.run, state=model.new_state(feedback)),
        peer_stream(runtimes.onnx_runtime(path, threads), model, feedback),
    ]
    times: list[list[float]] = [[], []]
    ours, theirs = (step(feed(0, context))["logits"] for step in steps)
    # With dynamic quantization, a rounding can change the scale that each layer finds.
    if "dynamic" not in path.stem:
        check_agreement(path.stem, {OURS: [ours], ORT: [theirs]})
    for first in range(context, context + turns * TOKENS_PER_TURN, TOKENS_PER_TURN):
        for step, own in zip(steps, times, strict=True):
            wait_until_idle()
            own += [
                milliseconds(partial(step, feed(i, i + 1)))
                for i in range(first, first + TOKENS_PER_TURN)
            ]
    return statistics.median(times[0]), statistics.median(times[1])


def bytes_per_token(path: Path, context: int) -> int:
    """Every weight but a table that is only looked up, and the cache."""
    graph = onnx.load(path).graph
    read = {name for node in graph.node if node.op_type != "Gather" for name in node.input}
    weights = sum(len(tensor.raw_data) for tensor in graph.initializer if tensor.name in read)
    shapes = [port.type.tensor_type.shape.dim for port in graph.input if "past" in port.name]
    return int(
        weights + sum(4 * context * shape[1].dim_value * shape[3].dim_value for shape in shapes)
    )


def memory_bandwidth(threads: int) -> float:
    """Bytes a millisecond, by the faster of two sums of 1 GB."""
    values = np.ones((16_384, 16_384), np.float32)
    torch.set_num_threads(threads)
    device = fv.Device("cpu", threads=threads)
    sums = [
        torch.from_numpy(values).sum,
        partial(fv.reduce, values, "sum", axes=[1], device=device),
    ]
    return values.nbytes / min(milliseconds(call) for call in sums for _ in range(5))


def decoding_table(threads: int, turns: int) -> str:
    """SmolLM2-135M, in three kinds of weights."""
    path, feedback = transformer_models.decoder(EXPORTS)
    files = {
        "f32": path,
        "dynamic int8": quantize_dynamically(path),
        "4 bits": quantize_blocks(path),
    }
    bandwidth = memory_bandwidth(threads)
    rows = []
    for name, file in files.items():
        for context in (32, 1024):
            ours, theirs = decoding(file, feedback, context, threads, turns)
            rows.append(
                [
                    f"{name}, after {context:,}",
                    f"{ours:.3g}",
                    f"{theirs:.3g}",
                    f"{theirs / ours:.2f}x",
                    f"{bytes_per_token(file, context) / ours / bandwidth:.0%}",
                ]
            )
            print(*rows[-1], flush=True)
    share = f"Of the memory's {bandwidth / 1e6:.0f} GB/s"
    return table(["Milliseconds a token", OURS, ORT, "Over it", share], rows)


def run(threads: list[int], turns: int) -> Report:
    """Times both at each thread count."""
    cases = [(197, False), (1500, False), (1500, True), (8192, False)]
    sections = [
        f"{count} thread{'s' * (count > 1)}:\n\n"
        + timing_table([compare_attention(*case, count, turns) for case in cases], {})
        + "\n\n"
        + decoding_table(count, turns)
        for count in threads
    ]
    return Report("\n\n".join(sections), {}, packages=("foveal", "onnxruntime", "torch"))
