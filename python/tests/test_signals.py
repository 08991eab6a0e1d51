"""Long Fourier transforms, and ONNX's operators for signals."""

import foveal as fv
import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from support import VECTOR_SETS, assert_close, normal, one_node, onnx_runtime


def as_complex(x):
    return x[..., 0].astype(complex) + (1j * x[..., 1] if x.shape[-1] == 2 else 0)


def as_parts(z):
    return np.stack([z.real, z.imag], -1)


def with_free_axes(model, *axes):
    parsed = onnx.load_from_string(model)
    for axis in axes:
        parsed.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = f"axis{axis}"
    return parsed.SerializeToString()


@pytest.mark.parametrize("isa", VECTOR_SETS)
def test_lengths_against_numpy(isa):
    device = fv.Device("cpu", isa=isa)
    for length in [*range(1, 300), 400, 1009, 1024, 2018, 4096, 5041, 6241, 10007, 44100, 65536]:
        for parts in (1, 2):
            x = normal(1, 3, length, parts)
            for inverse, transform in ((False, np.fft.fft), (True, np.fft.ifft)):
                expected = as_parts(transform(as_complex(x)))
                assert_close(fv.fft(x, inverse=inverse, device=device), expected, 2e-6)


@pytest.mark.parametrize(
    "shape",
    [(2, 600, 35, 2), (101, 130, 1), (5000, 6, 2), (64, 2, 1), (40, 331, 2), (70, 48, 33, 1)],
)
def test_planes_against_numpy(shape):
    x = normal(2, *shape)
    assert_close(fv.fft2(x), as_parts(np.fft.fft2(as_complex(x))), 2e-6)


@pytest.mark.parametrize("length", [20, 97, 400, 1009, 32768])
def test_a_row_depends_on_neither_the_others_nor_the_threads(length):
    x = normal(3, 19, length, 1)
    x[4, 0] = np.nan
    alone = fv.fft(x[5], device=fv.Device("cpu", threads=3))
    np.testing.assert_array_equal(fv.fft(x, device=fv.Device("cpu", threads=1))[5], alone)


@pytest.mark.parametrize("opset", [17, 20])
@pytest.mark.parametrize("length", [None, 1, 5, 8, 21])
@pytest.mark.parametrize(
    ("parts", "inverse", "onesided"), [(1, 0, 0), (1, 0, 1), (2, 0, 0), (2, 1, 0), (2, 1, 1)]
)
def test_dft(model_device, opset, length, parts, inverse, onesided):
    constants = {"length": None if length is None else np.int64(length)}
    x = normal(4, 2, 7, 6, parts)
    model = one_node("DFT", {"x": x}, constants, opset, inverse=inverse, onesided=onesided)
    loaded = fv.Model(with_free_axes(model, 1, 2), model_device)
    for signal in (x, normal(5, 2, 10, 9, parts)):
        (expected,) = ReferenceEvaluator(onnx.load_from_string(model)).run(None, {"x": signal})
        assert_close(loaded.run({"x": signal})["y"], expected)


@pytest.mark.parametrize(
    ("length", "step", "parts", "onesided"), [(20, 5, 1, 1), (16, 7, 2, 0), (6, 9, 1, 0)]
)
def test_stft_of_any_length(model_device, length, step, parts, onesided):
    window = normal(6, length)
    constants = {"step": np.int64(step), "window": window}
    model = one_node("STFT", {"x": normal(7, 2, 50, parts)}, constants, 17, onesided=onesided)
    loaded = fv.Model(with_free_axes(model, 1), model_device)
    for samples in (50, 83, length):
        x = normal(7, 2, samples, parts)
        frames = np.lib.stride_tricks.sliding_window_view(as_complex(x), length, 1)[:, ::step]
        expected = np.fft.fft(frames * window)[..., : length // 2 + 1 if onesided else length]
        assert_close(loaded.run({"x": x})["y"], as_parts(expected))
    with pytest.raises(fv.Error, match="frame_length"):
        loaded.run({"x": normal(7, 2, length - 1, parts)})


@pytest.mark.parametrize("op", ["HannWindow", "HammingWindow", "BlackmanWindow"])
@pytest.mark.parametrize("periodic", [0, 1])
def test_windows_of_a_size_that_the_run_gives(model_device, op, periodic):
    model = one_node(op, {"size": np.array(9)}, opset=17, periodic=periodic)
    loaded = fv.Model(model, model_device)
    for size in (9, 400):
        inputs = {"size": np.array(size)}
        assert_close(loaded.run(inputs)["y"], onnx_runtime(model, inputs)[0])


def mel_model(bands, length, rate, lower, upper):
    sizes = {"bands": np.int64(bands), "length": np.int64(length), "rate": np.int64(rate)}
    edges = {"lower": np.float32(lower), "upper": np.float32(upper)}
    return one_node("MelWeightMatrix", {}, sizes | edges, 17)


@pytest.mark.parametrize("settings", [(80, 400, 16000, 0, 8000), (40, 511, 22050, 125, 7600)])
def test_mel_weight_matrix(settings):
    model = mel_model(*settings)
    assert_close(fv.Model(model).run({})["y"], onnx_runtime(model, {})[0])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ((8, 16, 8000, 0, 9000), "half the sample rate"),
        ((8, 16, 8000, np.nan, 4000), "edges"),
        ((8, 16, 0, 0, 4000), "sample_rate"),
        ((2**40, 2**40, 8000, 0, 4000), "large"),
    ],
)
def test_bad_mel_settings_are_refused(settings, cause):
    with pytest.raises(fv.Error, match=cause):
        fv.Model(mel_model(*settings)).run({})


def test_phases_on_the_axes_are_those_of_atan2(model_device):
    """As PyTorch exports `angle`, which Kokoro takes of a signal that is flat between words."""
    text = """<ir_version: 8, opset_import: ["": 17]>
        phases (float[1, 8, 1] x) => (float[1, 8] y)
        <int64 re = {0}, int64 im = {1}, float zero = {0}, float pi = {3.1415927}> {
            spectrum = DFT(x)
            real = Gather<axis = 2>(spectrum, re)
            imaginary = Gather<axis = 2>(spectrum, im)
            ratio = Div(imaginary, real)
            angle = Atan(ratio)
            above = Greater(imaginary, zero)
            left = Less(real, zero)
            more = Add(angle, pi)
            less = Sub(angle, pi)
            turned = Where(above, more, less)
            y = Where(left, turned, angle)
        }"""
    model = fv.Model(onnx.parser.parse_model(text).SerializeToString(), model_device)
    assert not model.run({"x": np.zeros((1, 8, 1), np.float32)})["y"].any()
    x = normal(1, 1, 8, 1) - 2
    assert_close(model.run({"x": x})["y"][:, :5], np.angle(np.fft.rfft(x[..., 0])))
    assert np.isnan(model.run({"x": x * np.nan})["y"]).all()
