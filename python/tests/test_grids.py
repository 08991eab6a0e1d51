"""Sampling at computed places, against PyTorch and ONNX's own runtimes."""

import foveal as fv
import numpy as np
import onnx
import pytest
import torch
from onnx import helper
from support import assert_close, normal, one_node, onnx_model, onnx_runtime

MODES = {"nearest": "nearest", "linear": "bilinear", "cubic": "bicubic"}


@pytest.mark.parametrize("interpolation", MODES)
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("align_corners", [False, True])
def test_grid_sample_against_torch(device, interpolation, padding, align_corners):
    for maps in [(2, 3, 9, 11), (1, 20, 4, 5), (2, 2, 3, 4, 5)][: 2 + (interpolation != "cubic")]:
        rank = len(maps) - 2
        x, grid = normal(1, *maps), normal(2, maps[0], *(6, 7, 2)[:rank], rank)
        expected = torch.nn.functional.grid_sample(
            torch.from_numpy(x),
            torch.from_numpy(grid),
            MODES[interpolation],
            padding,
            align_corners,
        )
        options = {"interpolation": interpolation, "padding": padding}
        actual = fv.grid_sample(x, grid, **options, align_corners=align_corners, device=device)
        assert_close(actual, expected)


@pytest.mark.parametrize(
    ("maps", "grid", "cause"),
    [
        ((1, 2, 3, 4), (1, 5, 5, 3), "grid"),
        ((1, 2, 3, 4), (2, 5, 5, 2), "grid"),
        ((1, 2, 0, 4), (1, 5, 5, 2), "at least one pixel"),
        ((1, 1, 2, 2, 2, 2), (1, 5, 4), "three spatial axes"),
    ],
)
def test_bad_grids_are_refused(maps, grid, cause):
    with pytest.raises(fv.Error, match=cause):
        fv.grid_sample(normal(1, *maps), normal(2, *grid))


@pytest.mark.parametrize("align_corners", [0, 1])
def test_a_spatial_transformer_with_free_axes(model_device, align_corners):
    nodes = [
        helper.make_node("Shape", ["x"], ["size"]),
        helper.make_node("AffineGrid", ["theta", "size"], ["grid"], align_corners=align_corners),
        helper.make_node("GridSample", ["x", "grid"], ["y"], align_corners=align_corners),
    ]
    model = onnx_model(nodes, {"x": normal(1, 2, 3, 4, 5), "theta": normal(2, 2, 2, 3)}, opset=20)
    for axis in (2, 3):
        model.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = f"side{axis}"
    loaded = fv.Model(model.SerializeToString(), model_device)
    for sides in ((4, 5), (9, 7)):
        inputs = {"x": normal(1, 2, 3, *sides), "theta": normal(2, 2, 2, 3)}
        assert_close(loaded.run(inputs)["y"], onnx_runtime(model.SerializeToString(), inputs)[0])


@pytest.mark.parametrize(
    ("channels", "group", "offset_group", "masked"),
    [(3, 1, 1, False), (32, 2, 1, True), (8, 2, 4, True)],
)
def test_deform_conv(model_device, channels, group, offset_group, masked):
    def inputs_of(height, width):
        places = (height // 2 + 1, width + 1)
        inputs = {
            "x": normal(1, 2, channels, height, width),
            "w": normal(2, 6, channels // group, 3, 2),
            "offset": 2 * normal(3, 2, 12 * offset_group, *places),
        }
        if masked:
            inputs |= {"b": normal(4, 6), "mask": normal(5, 2, 6 * offset_group, *places)}
        return inputs

    geometry = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 2, 2, 1]}
    model = onnx.load_from_string(
        one_node("DeformConv", inputs_of(7, 6), group=group, offset_group=offset_group, **geometry)
    )
    for port in model.graph.input:
        for axis in (2, 3) if port.name in ("x", "offset", "mask") else ():
            port.type.tensor_type.shape.dim[axis].dim_param = f"{port.name}{axis}"
    loaded = fv.Model(model.SerializeToString(), model_device)
    for inputs in (inputs_of(7, 6), inputs_of(10, 9)):
        assert_close(loaded.run(inputs)["y"], onnx_runtime(model.SerializeToString(), inputs)[0])
    with pytest.raises(fv.Error, match="offset"):
        loaded.run(inputs_of(7, 6) | {"x": inputs_of(10, 9)["x"]})


@pytest.mark.parametrize("rank", [1, 3])
def test_deform_conv_without_offsets_is_a_convolution(rank):
    x, weights = normal(1, 1, 4, *[5] * rank), normal(2, 3, 4, *[2] * rank)
    inputs = {
        "x": x,
        "w": weights,
        "offset": np.zeros((1, rank * 2**rank, *[4] * rank), np.float32),
    }
    actual = fv.Model(one_node("DeformConv", inputs)).run(inputs)["y"]
    assert_close(actual, fv.convolution(x, weights))
