"""`fv.quantize` against the quantizers of ONNX Runtime and NNCF, on trained models."""

import logging
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import foveal as fv
import numpy as np
import onnx
from onnxruntime import quantization

from . import runtimes
from .network_suite import EXPORTS
from .report import Report, table
from .runtimes import ORT
from .timing import OURS, compare
from .trained_models import MODELS, Feeds

NNCF = "NNCF"
FULL_CORRECTION = "full bias correction"
CALIBRATION_SAMPLES = 64
JUDGED_SAMPLES = 48


class Reader:
    """Feeds for ONNX Runtime's quantizer, which keeps every map of those that it gets at once."""

    def __init__(self, feeds: Feeds) -> None:
        self._feeds = feeds
        self._next = iter(feeds)

    def __len__(self) -> int:
        return len(self._feeds)

    def set_range(self, start_index: int, end_index: int) -> None:
        """Chooses the next part."""
        self._next = iter(self._feeds[start_index:end_index])

    def get_next(self) -> dict[str, Any] | None:
        """None when there is no more."""
        return next(self._next, None)


def prepared(name: str) -> Path:
    """As both peers want it: optimised, and in an opset that has scales per channel."""
    path = EXPORTS / f"{name}, prepared.onnx"
    if not path.exists():
        model = onnx.load(MODELS[name].file())
        constants = {tensor.name for tensor in model.graph.initializer}
        for port in [port for port in model.graph.input if port.name in constants]:
            model.graph.input.remove(port)
        if model.opset_import[0].version < 13:
            model = onnx.version_converter.convert_version(model, 13)
            model.ir_version = 7
        onnx.save(model, path)
        quantization.quant_pre_process(path, path, skip_symbolic_shape=True)
    return path


def with_onnx_runtime(name: str, feeds: Feeds, result: Path, method: str) -> None:
    """A transformer has only its products quantized, which is far closer than the default."""
    quantization.quantize_static(
        prepared(name),
        result,
        Reader(feeds),
        op_types_to_quantize=["Conv", "Gemm", "MatMul"] if MODELS[name].is_transformer else None,
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
        calibrate_method=quantization.CalibrationMethod[method],
        extra_options={"CalibStridedMinMax": 8, "MatMulConstBOnly": True},
    )


def with_nncf(name: str, feeds: Feeds, result: Path, fast_bias_correction: bool) -> None:
    """With asymmetric activations, and SmoothQuant for a transformer."""
    import nncf

    model = nncf.quantize(
        onnx.load(prepared(name)),
        nncf.Dataset(feeds),
        preset=nncf.QuantizationPreset.MIXED,
        subset_size=len(feeds),
        fast_bias_correction=fast_bias_correction,
        model_type=nncf.ModelType.TRANSFORMER if MODELS[name].is_transformer else None,
    )
    onnx.save(model, result, "protobuf")


PEERS: dict[str, dict[str, Callable[[str, Feeds, Path], None]]] = {
    ORT: {
        method: partial(with_onnx_runtime, method=method)
        for method in ("MinMax", "Entropy", "Percentile")
    },
    NNCF: {
        "fast bias correction": partial(with_nncf, fast_bias_correction=True),
        FULL_CORRECTION: partial(with_nncf, fast_bias_correction=False),
    },
}


def peer_files(name: str, peer: str, feeds: Feeds) -> Iterator[Path]:
    """One for each of its methods that works on the model. Each is made once."""
    for method, quantize in PEERS[peer].items():
        if method == FULL_CORRECTION and MODELS[name].is_transformer:
            continue
        result = EXPORTS / f"{name}, {peer}, {method}.onnx"
        try:
            if not result.exists():
                logging.disable(logging.WARNING)
                quantize(name, feeds, result.with_suffix(".part"))
                result.with_suffix(".part").rename(result)
        except Exception as error:
            print(f"{name}: {peer} fails with {method}: {error}")
        else:
            yield result
        finally:
            logging.disable(logging.NOTSET)


def outputs(run: runtimes.Runner, feeds: Feeds) -> list[Any]:
    """Each output's values for all the feeds."""
    results = zip(*map(run, feeds), strict=True)
    return [np.concatenate([array.ravel() for array in arrays]) for arrays in results]


def relative_error(results: list[Any], exact: list[Any]) -> float:
    """The RMS over the outputs of each one's relative RMS error."""
    errors = [
        np.linalg.norm(y - x) / np.linalg.norm(x) for y, x in zip(results, exact, strict=True)
    ]
    return float(np.sqrt(np.mean(np.square(errors))))


def measure(name: str, turns: int) -> tuple[dict[str, float], float]:
    """Each quantizer's least error, and our speed over ONNX Runtime's on the float file."""
    source = MODELS[name].file()
    feeds = MODELS[name].samples(source, CALIBRATION_SAMPLES, False)
    unseen = MODELS[name].samples(source, JUDGED_SAMPLES, True)
    result = EXPORTS / f"{name}, {OURS}.onnx"
    fv.quantize(source, feeds, result)
    runners = {OURS: runtimes.foveal(result, 1), ORT: runtimes.onnx_runtime(source, 1)}
    exact = outputs(runners[ORT], unseen)
    errors = {OURS: relative_error(outputs(runners[OURS], unseen), exact)}
    for peer in PEERS:
        files = peer_files(name, peer, feeds)
        errors[peer] = min(
            relative_error(outputs(runtimes.onnx_runtime(file, 1), unseen), exact) for file in files
        )
    contenders = {runtime: partial(run, unseen[0]) for runtime, run in runners.items()}
    return errors, compare(name, contenders, turns).speedup()


def summary(results: dict[str, tuple[dict[str, float], float]]) -> Report:
    """The means, and the table."""
    shares = [
        statistics.geometric_mean(errors[OURS] / errors[peer] for errors, _ in results.values())
        for peer in PEERS
    ]
    speed = statistics.geometric_mean(speedup for _, speedup in results.values())
    rows = [
        [name, *(f"{error:.1%}" for error in errors.values()), f"{speedup:.2f}x"]
        for name, (errors, speedup) in results.items()
    ]
    text = (
        f"In the geometric mean, the error is **{shares[0]:.2f}x** that of {ORT}'s quantizer and "
        f"**{shares[1]:.2f}x** {NNCF}'s. On one thread, the result runs **{speed:.2f}x** as fast as "
        f"{ORT} runs the float file.\n\n"
    )
    heads = ["Relative RMS error", OURS, *PEERS, "Speed over float"]
    return Report(text + table(heads, rows), {}, packages=("foveal", "onnxruntime", "nncf"))


def run(_threads: list[int], turns: int) -> Report:
    """Quantizes every model with every quantizer."""
    EXPORTS.mkdir(parents=True, exist_ok=True)
    return summary({name: measure(name, turns) for name in MODELS})
