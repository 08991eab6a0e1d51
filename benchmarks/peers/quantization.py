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
        shape = [size.dim_value or 1 for size in port.type.tensor_type.shape.dim]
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
