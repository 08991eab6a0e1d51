"""Whole networks against ONNX Runtime."""

import foveal as fv
import numpy as np
import pytest
from peers import networks
from support import F32_PRECISION, VECTOR_SETS, normal, onnx_runtime

OTHERS = [
    "alexnet",
    "vgg16",
    "inception_v3",
    "resnext50_32x4d",
    "densenet121",
    "convnext_tiny",
    "vit_b_16",
]

# ONNX Runtime's sigmoid is itself off by up to this near 0, where YuNet has whole outputs.
SIGMOID_STEP = 2**-22


def check(model, path, inputs):
    for actual, expected in zip(
        model.run(inputs).values(), onnx_runtime(path, inputs), strict=True
    ):
        assert actual.shape == expected.shape
        np.testing.assert_allclose(
            actual, expected, rtol=0, atol=max(1e-4 * np.abs(expected).max(), SIGMOID_STEP)
        )


def check_kernels(model, inputs):
    """The CPU has no reference kernels to fall back on, and its plain loops must not run either."""
    assert not {layer.kernel for layer in model.profile(inputs)} & {"reference", "plain"}
    assert model.memory_use().arena <= 1.2 * model.memory_use().live_peak


@pytest.mark.parametrize(
    ("name", "dynamo"),
    [(name, False) for name in networks.BENCHMARKED + OTHERS]
    + [
        (name, True)
        for name in ["shufflenet_v2_x1_0", "mobilenet_v3_large", "convnext_tiny", "vit_b_16"]
    ],
)
def test_torchvision_exports(tmp_path, opencl, name, dynamo):
    path = networks.export(name, tmp_path, dynamo=dynamo)
    inputs = {"input": normal(1, 1, 3, networks.side_of(name), networks.side_of(name))}
    model = fv.Model(path, fv.Device(precision=F32_PRECISION))
    check(model, path, inputs)
    check_kernels(model, inputs)
    if not dynamo:
        check(fv.Model(path, opencl), path, inputs)
    path.unlink()


def test_new_batches_and_sizes_repack_nothing(tmp_path):
    path = networks.export("mobilenet_v2", tmp_path, dynamic=True)
    model, packed = fv.Model(path, fv.Device(precision=F32_PRECISION)), set()
    for shape in [(1, 3, 224, 224), (3, 3, 224, 224), (2, 3, 97, 130)]:
        check(model, path, {"input": normal(1, *shape)})
        packed.add(model.memory_use().packed_weights)
    assert len(packed) == 1


@pytest.mark.parametrize(
    ("file", "shape", "scale"),
    [
        ("ultraface/version-RFB-320.onnx", (1, 3, 240, 320), 1),
        ("ultraface/version-RFB-320_without_postprocessing.onnx", (1, 3, 240, 320), 1),
        ("fastestdet/FastestDet.onnx", (1, 3, 352, 352), 1),
        ("yunet/yunet_s_dynamic.onnx", (1, 3, 320, 320), 255),
        ("yunet/yunet_s_dynamic.onnx", (2, 3, 96, 160), 255),
        ("mnist/mnist-8.onnx", (1, 1, 28, 28), 1),
        ("super_resolution/super-resolution-10.onnx", (1, 1, 224, 224), 1),
    ],
)
@pytest.mark.parametrize("device", [*VECTOR_SETS, "opencl"], indirect=True)
def test_published_models_on_a_photo(data, file, shape, scale, device):
    picture = fv.read_image(data / "photos" / "astronaut.png")
    batch = scale * fv.prepare_image(
        picture, shape[2:], channels="rgb" if shape[1] == 3 else "gray"
    ).repeat(shape[0], axis=0)
    model = fv.Model(data / file, device)
    inputs = {model.inputs[0].name: batch}
    check(model, data / file, inputs)
    check_kernels(model, inputs)
