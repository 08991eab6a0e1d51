"""Models whose shapes never repeat, loops, and a large model with a free batch. One thread."""

import statistics
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import foveal as fv
import numpy as np
from onnx import parser

from . import runtimes, transformer_models
from .footprint_suite import first_results
from .network_suite import DATA, EXPORTS
from .report import Report, table, timing_table
from .runtimes import LOADERS, ORT, Runner
from .timing import OURS, check_agreement, compare

YUNET = DATA / "yunet" / "yunet_s_dynamic.onnx"
# The first shapes pay for tracing and packing.
WARM_UPS = 3

Feed = dict[str, Any]
# The milliseconds of a new shape, and of the same again.
Pairs = list[tuple[float, float]]


def milliseconds(call: Callable[[], Any]) -> float:
    """Of one call."""
    start = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - start)


def row(title: str, ours: Pairs, theirs: Pairs) -> list[str]:
    """Medians over the shapes."""
    cells = [
        f"{statistics.median(new for new, _ in ours):.3g}",
        f"{statistics.median(new - again for new, again in ours):.2f}",
        f"{statistics.median(new / again for new, again in ours):.2f}x",
        f"{statistics.median(new for new, _ in theirs):.3g}",
        f"{statistics.median(b[0] / a[0] for a, b in zip(ours, theirs, strict=True)):.2f}x",
    ]
    print(f"{title}: {', '.join(cells)}", flush=True)
    return [title, *cells]


def new_shapes(title: str, path: Path, feeds: list[Feed], tolerance: float = 1e-4) -> list[str]:
    """Runs each feed twice. No shape comes back after that."""
    runners = {name: load(path, 1) for name, load in LOADERS.items()}
    for feed in feeds[:WARM_UPS]:
        check_agreement(title, {name: run(feed) for name, run in runners.items()}, tolerance)

    def pairs(runner: Runner) -> Pairs:
        calls = (partial(runner, feed) for feed in feeds[WARM_UPS:])
        return [(milliseconds(call), milliseconds(call)) for call in calls]

    return row(title, pairs(runners[OURS]), pairs(runners[ORT]))


def sentences(random: np.random.Generator) -> list[Feed]:
    """One of each length from 5 to 128."""
    return [
        {
            "input_ids": random.integers(1000, 30_000, (1, length)),
            "attention_mask": np.ones((1, length), np.int64),
            "token_type_ids": np.zeros((1, length), np.int64),
        }
        for length in random.permutation(np.arange(5, 129))
    ]


def pictures(random: np.random.Generator, name: str, sides: Iterable[int]) -> list[Feed]:
    """One for each height and width. They share their memory, so that none is colder than another."""
    sizes = random.permutation([(height, width) for height in sides for width in sides])
    pixels = 255 * random.random(3 * int(sizes.max()) ** 2, np.float32)
    return [{name: pixels[: 3 * h * w].reshape(1, 3, h, w)} for h, w in sizes]


def peer_stream(peer: Runner, model: fv.Model, feedback: dict[str, str]) -> Callable[[Feed], Feed]:
    """A peer's steps of decoding, which hand its cache on."""
    _, heads, _, size = model.inputs[-1].shape or ()
    cache = dict.fromkeys(feedback.values(), np.zeros((1, heads or 0, 0, size or 0), np.float32))

    def step(feed: Feed) -> Feed:
        logits, *present = peer(feed | cache)
        cache.update(zip(feedback.values(), present, strict=True))
        return {"logits": logits}

    return step


def decoding(random: np.random.Generator, prompt: int = 16, tokens: int = 112) -> list[str]:
    """A second stream follows the first, and so finds each length known."""
    path, feedback = transformer_models.decoder(EXPORTS)
    feeds = [
        {
            "input_ids": random.integers(1000, 30_000, (1, end - begin)),
            "attention_mask": np.ones((1, end), np.int64),
            "position_ids": np.arange(begin, end)[None],
        }
        for begin, end in [(0, prompt), *((i, i + 1) for i in range(prompt, prompt + tokens))]
    ]
    model = fv.Model(path, fv.Device("cpu", threads=1))
    streams = [partial(model.run, state=model.new_state(feedback)) for _ in range(2)]
    peer_step = peer_stream(runtimes.onnx_runtime(path, 1), model, feedback)
    for feed in feeds[:WARM_UPS]:
        logits = [stream(feed)["logits"] for stream in streams]
        check_agreement("SmolLM2", {OURS: logits[:1], ORT: [peer_step(feed)["logits"]]})
    ours = [
        (milliseconds(partial(streams[0], feed)), milliseconds(partial(streams[1], feed)))
        for feed in feeds[WARM_UPS:]
    ]
    theirs = [(milliseconds(partial(peer_step, feed)), 0.0) for feed in feeds[WARM_UPS:]]
    return row("SmolLM2-135M, decoding with a state", ours, theirs)


LOOP = """<ir_version: 9, opset_import: ["": 18]>
g (float[16] x, float[16] step, float limit, bool begin) => (float[16] last, float[N] peaks) {
    last, peaks = Loop("", begin, x) <body =
    b (int64 i, bool go, float[16] v) => (bool on, float[16] w, float m) {
        w = Add(v, step)
        m = ReduceMax <keepdims = 0> (w)
        on = Less(m, limit)
    }>
}"""


def loop_table(turns: int) -> str:
    """A loop of three small operators, whose data ends it, with a list of results."""
    content = parser.parse_model(LOOP).SerializeToString()
    runners = {name: load(content, 1) for name, load in LOADERS.items()}
    comparisons = []
    for trips in (1000, 10_000):
        feed = {
            "x": np.zeros(16, np.float32),
            "step": np.ones(16, np.float32),
            "limit": np.array(trips, np.float32),
            "begin": np.array(True),
        }
        contenders = {name: partial(runner, feed) for name, runner in runners.items()}
        title = f"A loop of {trips:,} trips"
        check_agreement(title, {name: call() for name, call in contenders.items()})
        comparisons.append(compare(title, contenders, turns))
    return timing_table(comparisons, {})


def large_model_table(turns: int) -> str:
    """Each figure in new processes."""
    path = transformer_models.vit_base(EXPORTS)
    pixels = {"pixels": np.zeros((1, 3, 224, 224), np.float32)}
    cells = [f"{path.stat().st_size / 1e6:.0f}", *first_results(path, pixels, turns)]
    heads = ["Model", "File, MB", "First result, ms", ORT, "Peak memory, MB", ORT]
    return table(heads, [["ViT-B with a free batch", *cells]])


def run(_threads: list[int], turns: int) -> Report:
    """Measures every model, with the shapes in a new order each time."""
    random = np.random.default_rng()
    minilm = transformer_models.minilm
    rows = [
        new_shapes("MiniLM, 5 to 128 tokens", minilm(quantized=False), sentences(random)),
        # A rounding can change the scale that each layer finds for its input.
        new_shapes("MiniLM, quantized", minilm(quantized=True), sentences(random), 0.2),
        decoding(random),
        new_shapes(
            "SegFormer-B0, sides of 128 to 384",
            transformer_models.segformer(EXPORTS),
            pictures(random, "pixels", range(128, 385, 32)),
        ),
    ]
    for low, high in [(160, 480), (480, 960)] if YUNET.exists() else []:
        feeds = pictures(random, "input", range(low, high + 1, 32))
        # Noise has no faces, so its scores are tiny.
        rows.append(new_shapes(f"YuNet, sides of {low} to {high}", YUNET, feeds, 1e-3))
    heads = [
        "Model",
        "A new shape, ms",
        "More than a known one, ms",
        "Over a known one",
        f"{ORT}, ms",
        "Our speed over it",
    ]
    return Report(
        "\n\n".join([table(heads, rows), loop_table(turns), large_model_table(turns)]),
        {},
        packages=("foveal", "onnxruntime", "torch", "transformers"),
    )
