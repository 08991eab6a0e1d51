"""Quantized copies of ONNX models, made by ONNX Runtime's quantizer."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnxruntime import quantization


class SeededInputs:
    """Calibration data for a model's one input."""

    def __init__(self, path: Path) -> None:
        port = onnx.load(path).graph.input[0]
        shape = [
            size.dim_value or (224 if size.dim_param in ("height", "width") else 1)
            for size in port.type.tensor_type.shape.dim
        ]
        batches = np.random.default_rng(1).standard_normal((4, *shape), dtype=np.float32)
        self._inputs = ({port.name: batch} for batch in batches)

    def get_next(self) -> dict[str, Any] | None:
        """None when there is no more."""
        return next(self._inputs, None)


def quantize(
    path: Path,
    form: str = "QDQ",
    activations: str = "QUInt8",
    weights: str = "QInt8",
    per_channel: bool = True,
) -> Path:
    """Writes the copy beside the model, unless it is there. ONNX Runtime runs the defaults fastest."""
    result = path.with_stem(
        f"{path.stem}_{form}_{activations}_{weights}{'_channels' * per_channel}"
    )
    if not result.exists():
        partial = result.with_suffix(".part")
        logging.disable(logging.WARNING)
        quantization.quantize_static(
            path,
            partial,
            SeededInputs(path),
            quant_format=quantization.QuantFormat[form],
            per_channel=per_channel,
            activation_type=quantization.QuantType[activations],
            weight_type=quantization.QuantType[weights],
        )
        logging.disable(logging.NOTSET)
        partial.rename(result)
    return result


def quantize_dynamically(path: Path, bits: int = 8) -> Path:
    """Signed weights, and activations that are quantized as the model runs."""
    result = path.with_stem(f"{path.stem}_dynamic_int{bits}")
    if not result.exists():
        logging.disable(logging.WARNING)
        quantization.quantize_dynamic(
            path, result.with_suffix(".part"), ["MatMul"], reduce_range=bits == 7
        )
        logging.disable(logging.NOTSET)
        result.with_suffix(".part").rename(result)
    return result


def quantize_blocks(path: Path, **options: Any) -> Path:
    """Weights of 4 bits, in blocks of 32 unless the options of ONNX Runtime's quantizer say otherwise."""
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    result = path.with_stem("_".join([path.stem, "blocks", *map(str, options.values())]))
    if not result.exists():
        logging.disable(logging.WARNING)
        quantizer = MatMulNBitsQuantizer(
            onnx.load(path), **{"block_size": 32, "is_symmetric": True} | options
        )
        quantizer.process()
        logging.disable(logging.NOTSET)
        onnx.save(quantizer.model.model, result.with_suffix(".part"), "protobuf")
        result.with_suffix(".part").rename(result)
    return result
