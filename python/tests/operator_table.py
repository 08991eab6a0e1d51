"""Rewrites the table in docs/operators.md, by trying every function with every type on each device."""

import inspect
import re
import textwrap
from pathlib import Path

import foveal as fv
import numpy as np
from foveal import _functions

PAGE = Path(__file__).parents[2] / "docs" / "operators.md"
PLAIN = {
    "f32": "float32",
    "f16": "float16",
    "bf16": "bfloat16",
    "f64": "float64",
    "u8": "uint8",
    "i8": "int8",
    "u16": "uint16",
    "i16": "int16",
    "u32": "uint32",
    "i32": "int32",
    "u64": "uint64",
    "i64": "int64",
    "bool": "bool",
}
QUANTIZED = {"qu8": "uint8", "qi8": "int8", "qi16": "int16"}
TYPES = PLAIN | QUANTIZED
GROUPS = {
    "any": " ".join(TYPES),
    "float": "f32 f16 bf16",
    "integers": "u8 i8 u16 i16 u32 i32 u64 i64",
    "q8": "qu8 qi8",
}


class Data(tuple):
    """The shape of a tensor of the type on trial."""


def data(*shape):
    return Data(shape)


IMAGE, MAP, MATRIX = data(16, 16), data(4, 4, 4, 4), data(4, 4)
PAIR, BOX, ROI = data(4, 4, 2), np.float32([[0, 0, 1, 1]]), np.float32([[0, 0, 0, 1, 1]])

# By the name of a parameter.
USUAL = {
    "x": MAP,
    "a": MATRIX,
    "b": MATRIX,
    "weights": data(4, 4, 1, 1),
    "parts": [MAP, MAP],
    "rois": ROI,
    "condition": np.array(True),
    "indices": np.int64([0]),
    "k": 1,
    "shape": (4, 4, 4, 4),
    "padding": [(1, 1)] * 4,
    "starts": [0],
    "ends": [1],
    "repeats": [1] * 4,
    "image_size": (8, 8),
    "map_size": (2, 2),
    "min_sizes": [2],
    "output_size": (2, 2),
    "start": 0,
    "end": 1,
    **dict.fromkeys(["scale", "bias", "mean", "variance"], data(4)),
    **dict.fromkeys(["image", "total", "dx", "dy", "previous", "next", "mask", "pattern"], IMAGE),
    **dict.fromkeys(["query", "train"], MATRIX),
    "camera_matrix": np.eye(3),
    "distortion": None,
    "alpha": 0.5,
    "sigma_color": 1,
    "sigma_space": 1,
    "threshold": 1,
    "low": 1,
    "high": 2,
    "width": 1,
    "size": 3,
    "value": 1,
    "dtype": "float32",
    "format": "nv12",
    "taps": np.ones((3, 3)),
    "planes": [IMAGE] * 3,
    "points": [[8, 8]],
    "matrix": np.eye(3),
    "levels": [IMAGE],
    **dict.fromkeys(["map_x", "map_y"], np.zeros((2, 2), np.float32)),
}


def recurrent(gates):
    return {"x": MATRIX, "weights": data(1, gates, 4), "recurrent_weights": data(1, gates, 1)}


def quantized(dtype, *shape):
    return fv.tensor(np.ones(shape, dtype), fv.Quantization(1, 0))


OWN = {
    "anchors": {"boxes": MATRIX},
    "attention": dict.fromkeys("qkv", MATRIX),
    "box_transform": {"boxes": MATRIX, "deltas": MATRIX},
    "complex_multiply": {"a": PAIR, "b": PAIR},
    "crop_resize": {"images": MAP, "boxes": BOX},
    "detection_output": {"offsets": data(1, 1, 4), "scores": data(1, 1, 2), "priors": data(2, 4)},
    "detection_post_process": {
        "offsets": data(1, 1, 4),
        "scores": data(1, 1, 2),
        "anchors": data(1, 4),
        "classes": 2,
    },
    "fft": {"x": PAIR},
    "fft2": {"x": PAIR},
    "fully_connected": {"weights": MATRIX},
    "grid_sample": {"grid": data(4, 3, 3, 2)},
    "gru": recurrent(3),
    "in_top_k": {"scores": data(1, 4), "targets": [0]},
    "locally_connected": {"weights": data(4, 4, 1, 4, 1, 1)},
    "lstm": recurrent(4),
    "max_unpool": {"indices": np.zeros(MAP, np.int64), "size": (8, 8)},
    "nms": {"boxes": MATRIX, "scores": data(4)},
    "output_stage": {"sums": MATRIX, "multipliers": 1},
    "prepare_image": {"image": data(4, 4, 3), "size": 4},
    "proposals": {"scores": data(1, 1, 2, 2), "deltas": data(1, 4, 2, 2), "anchors": data(1, 4)},
    "quantized_lstm": {
        "x": MATRIX,
        "weights": MATRIX,
        "recurrent_weights": data(4, 1),
        "bias": np.zeros(4, np.int32),
        "state": data(4, 1),
        "cell": quantized(np.int16, 4, 1),
    },
    "random_numbers": {"seed": data(1)},
    "rnn": recurrent(1),
    "scatter": {"updates": data(1, 4, 4, 4)},
    "split": {"parts": 2},
    "threshold_keypoints": {"return_count": True},
    "yolo": {"x": data(1, 6, 2, 2), "classes": 1},
    "vision.combine_yuv": {"y": IMAGE, "u": data(8, 8), "v": data(8, 8)},
    "vision.convert_color": {"source": "gray", "target": "rgb"},
    "vision.extract_yuv": {"image": data(24, 16)},
    "vision.hog_descriptor": {"image": data(128, 64)},
    "vision.hog_detect": {"image": data(128, 64), "models": [np.zeros(3781)]},
    "vision.lookup": {"table": data(256)},
    "vision.morphology": {"kind": "open"},
    "vision.rank_filter": {"kind": "median"},
    "vision.warp_affine": {"matrix": np.eye(3)[:2]},
}


def functions():
    """The operators by name, but for `positions`, which takes key points alone."""
    layers = sorted([*_functions.__all__, "threshold_keypoints"])
    vision = [
        name
        for name in fv.vision.__all__
        if name != "positions" and getattr(fv.vision, name).__module__ == "foveal.vision"
    ]
    return {name: getattr(fv, name) for name in layers} | {
        f"vision.{name}": getattr(fv.vision, name) for name in vision
    }


def arguments(name, function):
    """Those that a call needs."""
    own = OWN.get(name, {})
    return {
        key: USUAL[key]
        for key, parameter in inspect.signature(function).parameters.items()
        if parameter.default is parameter.empty and key not in own
    } | own


def accepts(name, function, type_name, device):
    quantization = fv.Quantization(1, 0) if type_name in QUANTIZED else None

    def filled(value):
        if isinstance(value, Data):
            return fv.cast(fv.tensor(np.ones(value, np.float32)), TYPES[type_name], quantization)
        return [filled(item) for item in value] if isinstance(value, list) else value

    parameters, given = inspect.signature(function).parameters, arguments(name, function)
    if name == "vision.lookup" and "8" not in type_name:
        given["table"] = data(65536)
    if name in ("fill", "range"):
        given |= {"dtype": TYPES[type_name], "quantization": quantization}
    if name in ("prior_box", "vision.undistortion_maps") and type_name != "f32":
        return False
    if quantization and "output_dtype" in parameters:
        given["output_quantization"] = quantization
    try:
        function(**{key: filled(value) for key, value in given.items()}, device=device)
    except fv.Error:
        return False
    return True


def table():
    rows = {}
    for name, function in functions().items():
        cells = []
        for device in ("cpu", "opencl"):
            listed = " ".join(kind for kind in TYPES if accepts(name, function, kind, device))
            for group, members in GROUPS.items():
                listed = re.sub(rf"\b{members}\b", group, listed)
            cells.append(listed.replace(" ", ", "))
        assert cells[0], f"the trial of {name} needs other arguments"
        rows.setdefault((name.startswith("vision."), *cells), []).append(
            name.removeprefix("vision.")
        )
    lines = [
        f"| {'In `vision`: ' * is_vision}{', '.join(f'`{name}`' for name in names)} | {cpu} | {opencl} |"
        for (is_vision, cpu, opencl), names in rows.items()
    ]
    return "\n".join(
        [
            textwrap.dedent("""\
        | Functions | CPU | OpenCL |
        | --- | --- | --- |"""),
            *lines,
        ]
    )


def current_page():
    return re.sub(
        r"(?m)^\| Functions \|.*(\n\|.*)*",
        lambda _: table(),
        PAGE.read_text(encoding="utf-8"),
        count=1,
    )


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
