"""Writes the fuzzer's first inputs, in a folder for each target.

python python/tests/fuzz_seeds.py FOLDER
"""

import copy
import hashlib
import io
import json
import sys
from pathlib import Path

import foveal as fv
import numpy as np
import onnx
import picture_files as files
import pytest
from PIL import Image
from test_onnx_nodes import all_cases, as_array

TESTS = Path(__file__).parent
MOST_BYTES = 6000


def save(target, content):
    folder = Path(sys.argv[1]) / target
    folder.mkdir(parents=True, exist_ok=True)
    if len(content) <= MOST_BYTES:
        (folder / hashlib.sha1(content).hexdigest()).write_bytes(content)


def save_node_tests():
    """With all inputs but the first as constants, so that their values are mutated too. The first
    is also given a free axis."""
    for case in all_cases():
        model = copy.deepcopy(case.model)
        ports = model.graph.input
        if "expanded" in case.name or not all(port.type.HasField("tensor_type") for port in ports):
            continue
        for port, value in zip(ports[1:], case.data_sets[0][0][1:], strict=True):
            tensor = onnx.numpy_helper.from_array(as_array(value), port.name)
            if tensor.ByteSize() < 400:
                model.graph.initializer.append(tensor)
        save("onnx", model.SerializeToString())
        for axis in ports[0].type.tensor_type.shape.dim[:1] if ports else []:
            axis.dim_param = "batch"
            save("onnx", model.SerializeToString())


def save_models_of_other_tests():
    load = fv.Model

    def record(source, *arguments, **options):
        if isinstance(source, bytes):
            save("tflite" if source[4:8] == b"TFL3" else "onnx", source)
        return load(source, *arguments, **options)

    fv.Model = record
    names = ["tflite", "tflite_state", "tflite_operators", "random", "quantized", "sequences"]
    names += ["free_axes", "onnx_import", "onnx_containers", "onnx_operators", "onnx_wrapped_nodes"]
    names += ["grids", "signals"]
    pytest.main(["-q", "-k", "not opencl", *(str(TESTS / f"test_{name}.py") for name in names)])


def save_optional_formats():
    noise = Image.merge("RGBA", [Image.effect_noise((9, 7), 40) for _ in range(4)])
    exif = Image.Exif()
    exif[files.ORIENTATION] = 6

    def save_noise(kind, mode, **options):
        noise.convert("RGBA" if "A" in mode else "RGB").convert(mode).save(
            file := io.BytesIO(), kind, **options
        )
        save(kind, file.getvalue())

    for mode in ["RGB", "RGBA"]:
        for options in [
            {},
            {"lossless": True},
            {"save_all": True, "append_images": [noise.rotate(9)]},
        ]:
            save_noise("webp", mode, exif=exif, **options)
    for mode in ["1", "L", "P", "RGB", "RGBA"]:
        save_noise("bmp", mode)
    for bits, compression in (8, 1), (4, 2):
        runs = bytes([2, 1, 0, 3, 1, 0, 1, 0, 0, 0, 0, 2, 1, 1, 0, 1])
        save("bmp", files.bmp(5, 3, bits, runs, compression=compression, palette=[(1, 2, 3)] * 2))
    save(
        "bmp",
        files.bmp(
            2, -1, 16, bytes(4), compression=3, masks=[0xF00, 0xF0, 0xF, 0xF000], header_size=56
        ),
    )
    save("bmp", files.bmp(1, 1, 24, bytes(4), header_size=12))
    for mode in ["1", "LA", "P", "RGBA", "CMYK", "YCbCr"]:
        for compression in ["raw", "tiff_lzw", "packbits"]:
            save_noise("tiff", mode, compression=compression, exif=exif)
    save_noise("tiff", "1", compression="group4")
    save_noise("tiff", "YCbCr", compression="jpeg")
    for bits in (4, 12, 16):
        for layout in [{"tile": 16}, {"planar": True, "order": ">"}]:
            tags = {files.EXTRA_SAMPLES: [1]}
            save("tiff", files.tiff(np.asarray(noise), files.RGB, bits, tags=tags, **layout))


def save_other_files():
    for dtype in ["<f4", ">f8", "u1", "?", ">i2"]:
        for order in "CF":
            np.save(file := io.BytesIO(), np.ones((2, 3), dtype, order))
            save("npy", file.getvalue())
    for dtype in ["BOOL", "U8"]:
        entry = {"dtype": dtype, "shape": [2, 2], "data_offsets": [0, 4]}
        header = json.dumps({"__metadata__": {"a": "b"}, "w": entry}).encode()
        save("safetensors", len(header).to_bytes(8, "little") + header + bytes(4))
    save("picture", b"P2 # grey\n2 1 999 0 999\n")
    save("picture", b"P3 1 1 255 1 2 3")
    exif = Image.Exif()
    exif[0x0112] = 6
    for mode in ["L", "RGB"]:
        for kind in ["PPM", "PNG", "JPEG"]:
            Image.new(mode, (3, 2)).save(file := io.BytesIO(), kind, exif=exif)
            save("picture", file.getvalue())
        # Large enough to be decoded at an eighth of its size.
        for interval in (0, 1):
            noise = Image.effect_noise((19, 17), 40).convert(mode)
            noise.save(file := io.BytesIO(), "JPEG", restart_marker_blocks=interval, optimize=True)
            save("picture", file.getvalue())
    for path in (TESTS.parents[1] / "examples" / "settings").iterdir():
        save("settings", path.read_bytes())
    save("settings", b'{"version":1,"labels":["a"],"list":{"order":"yxyx","unit":"fractions"}}')
    save("cache", b"foveal-tuning 1\nwork\t1 2 3\n")
    save("cache", b"foveal-program 1\n3\nkey\naf63dc4c8601ec8ca")
    for operator in range(100):
        save("options", bytes([operator]))


if __name__ == "__main__":
    save_other_files()
    save_optional_formats()
    save_node_tests()
    save_models_of_other_tests()
