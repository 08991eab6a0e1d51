"""What goes into a function, and what comes out."""

import inspect
import pickle
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import foveal as fv
import numpy as np
import pytest
import torch
from support import assert_close, normal

X = normal(1, 6, 8)


def read_only(x):
    x = x.copy()
    x.flags.writeable = False
    return x


def misaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


def in_a_record(x):
    records = np.zeros(x.shape, [("tag", "u1"), ("value", x.dtype)])
    records["value"] = x
    return records["value"]


@pytest.mark.parametrize(
    "x",
    [
        X[::2, 1::3],
        X.T,
        X[::-1, ::-1],
        read_only(X),
        X.astype(">f4"),
        X.astype(">f4")[::-1],
        misaligned(X),
        in_a_record(X),
        np.broadcast_to(X[0], (3, 8)),
        np.broadcast_to(X[:, :1], (6, 5)),
        torch.from_numpy(X).T,
        torch.tensor(X, requires_grad=True),
        X.tolist(),
    ],
)
def test_odd_arrays_give_right_results(device, x):
    plain = x.detach().numpy() if isinstance(x, torch.Tensor) else np.array(x, np.float32)
    assert_close(fv.softmax(x, device=device), torch.softmax(torch.from_numpy(plain), -1))
    np.testing.assert_array_equal(
        fv.pad(x, [(1, 2), (2, 1)], "wrap", device=device),
        np.pad(plain, [(1, 2), (2, 1)], "wrap"),
    )


def test_arrays_and_dlpack_tensors_are_not_copied():
    for x in (X, X[::-1, ::2], read_only(X)):
        assert np.shares_memory(fv.tensor(x).numpy(), x)
    assert not fv.tensor(read_only(X)).numpy().flags.writeable
    theirs = torch.zeros(3)
    assert torch.from_dlpack(fv.tensor(theirs)).data_ptr() == theirs.data_ptr()


@pytest.mark.parametrize(
    "make",
    [
        np.empty_like,
        lambda x: np.empty((8, 12), np.float32).T[::2],
        lambda x: np.empty(x.shape, ">f4"),
        lambda x: torch.empty(6, 8),
    ],
)
def test_out_is_filled_and_returned(device, make):
    out = make(X)
    assert fv.softmax(X, out=out, device=device) is out
    assert_close(np.asarray(out), fv.softmax(X))


def test_out_may_overlap_the_input():
    x = X.copy()
    fv.softmax(x, out=x[::-1])
    assert_close(x[::-1], fv.softmax(X))


def test_literals_take_the_arrays_type():
    assert fv.add(np.uint8([250]), 10).tolist() == [4]
    assert fv.multiply(0.5, np.float16([3])).dtype == np.float16
    assert_close(fv.log_softmax([1, 2, 3]), [-2.40761, -1.40761, -0.40761])


def test_quantized_and_bfloat16_results_are_tensors():
    mapping = fv.Quantization(0.5, 10)
    quantized = fv.cast(np.float32([1, -1]), "uint8", mapping)
    assert (quantized.numpy().tolist(), quantized.quantization) == ([12, 8], mapping)
    assert np.asarray(fv.pad(quantized, [(1, 0)])).tolist() == [10, 12, 8]
    brain = fv.softmax(torch.zeros(2, dtype=torch.bfloat16))
    assert torch.equal(torch.from_dlpack(brain), torch.full((2,), 0.5, dtype=torch.bfloat16))
    for tensor in (quantized, brain):
        np.testing.assert_array_equal(fv.cast(pickle.loads(pickle.dumps(tensor))), fv.cast(tensor))


def test_tensors_stay_on_their_device(opencl):
    result = fv.softmax(
        fv.pad(fv.tensor(X, device=opencl), [(0, 0), (1, 1)], device=opencl), device="opencl"
    )
    assert not result.on_host
    assert_close(result.numpy(), fv.softmax(np.pad(X, [(0, 0), (1, 1)])))


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: fv.softmax(X, axis=2), "invalid", "softmax: axis: expected one of 2 axes, got 2"),
        (lambda: fv.softmax(X, axis="last"), "invalid", "softmax: axis: expected int, got 'last'"),
        (lambda: fv.softmax(X.astype(np.float64)), "unsupported", "got f64"),
        (lambda: fv.softmax(X.astype(np.complex64)), "invalid", "complex64"),
        (lambda: fv.softmax("text"), "invalid", "expected an array"),
        (lambda: fv.softmax(None), "invalid", "x: expected a tensor"),
        (lambda: fv.softmax(np.zeros([1] * 9, np.float32)), "unsupported", "at most 8 axes"),
        (lambda: fv.softmax(X, out=read_only(X)), "invalid", "read-only"),
        (lambda: fv.softmax(X, out=np.empty((8, 6), np.float32)), "invalid", "out: expected f32"),
        (lambda: fv.softmax(X, device="cuda"), "invalid", "expected cpu"),
        (lambda: fv.pad(X, [(1, 1)] * 2, "mirror"), "invalid", "'reflect'"),
        (lambda: fv.add(np.uint8([1]), 300), "invalid", "the same type"),
        (lambda: fv.Device("cpu", threads=-2), "invalid", "threads"),
        (lambda: fv.read_image("absent.png"), "io", "absent.png"),
    ],
)
def test_errors_name_the_cause(call, kind, words):
    with pytest.raises(fv.Error, match=words) as raised:
        call()
    assert pickle.loads(pickle.dumps(raised.value)).kind == kind


def test_other_threads_run_during_work():
    a, entered, seen = normal(1, 400, 400), threading.Event(), []
    out = np.zeros_like(a)

    def work():
        entered.set()
        fv.matmul(a, a, out=out, device="reference")

    worker = threading.Thread(target=work)
    worker.start()
    entered.wait()
    while worker.is_alive():
        seen.append(out[0, 0])
        time.sleep(0.001)
    # Holding the GIL, it would let this thread look once or twice at most.
    assert seen.count(0) > 5


def test_everything_public_is_documented():
    assert list(inspect.signature(fv.pad).parameters) == [
        "x",
        "padding",
        "mode",
        "value",
        "device",
        "out",
    ]
    assert inspect.signature(fv.prior_box).parameters["variances"].default == (0.1, 0.1, 0.2, 0.2)
    assert all(getattr(fv, name).__doc__ for name in dir(fv) if not name.startswith("_"))


def test_dlpack_refuses_a_copy_that_is_forbidden(opencl):
    on_device = fv.tensor(np.ones(2, np.float32), device=opencl)
    assert np.from_dlpack(on_device).tolist() == [1, 1]
    with pytest.raises(BufferError):
        np.from_dlpack(on_device, copy=False)


def test_any_byte_but_zero_is_true(device):
    flags = np.uint8([0, 1, 2, 255]).view(bool)
    assert fv.cast(flags, "int32", device=device).tolist() == [0, 1, 1, 1]
    assert fv.equal(flags, np.ones(4, bool), device=device).tolist() == [False, True, True, True]


def test_dlpack_copies_on_request():
    copied = np.from_dlpack(fv.tensor(X), copy=True)
    np.testing.assert_array_equal(copied, X)
    assert not np.shares_memory(copied, X)


def test_python_keeps_its_own_zlib():
    def version(imports):
        program = f"import {imports}; print(zlib.ZLIB_RUNTIME_VERSION)"
        return subprocess.check_output([sys.executable, "-c", program])

    assert version("foveal, zlib") == version("zlib")


def test_a_repeated_call_sees_what_has_changed():
    """Calls are prepared once, so each of these differs from the one before in one thing."""
    square, held = normal(1, 4, 4), []
    for _ in range(2):
        for x in (square, square + 1, square.T, square[:3], square.astype("f8"), square[::-1]):
            for other in (1, 2, 2.5, True, x):
                held.append((fv.add(x, other), x + other))
        for value in (0.0, -0.0, 1, 2**60, 2**60 + 1):
            x = square if isinstance(value, float) else np.int64([[1]])
            widths = ((0, 0), (0, 1))
            held.append((fv.pad(x, widths, value=value), np.pad(x, widths, constant_values=value)))
        axes = [0]
        for axes[0] in (0, 1):
            held.append((fv.reduce(square, "max", axes), square.max(axes[0])))
        taps = np.zeros((1, 1))
        for taps[0, 0] in (2, 4):
            held.append((fv.vision.filter(square, taps), float(taps[0, 0]) * square))
        for byte in (1, 2):
            flags = np.uint8([0, byte]).view(bool)
            held.append((fv.cast(flags, "uint8"), np.uint8([0, 1])))
    for actual, expected in held:
        assert (actual.dtype, actual.tobytes()) == (expected.dtype, expected.tobytes())


def test_a_repeated_call_still_checks_its_data():
    for _ in range(2):
        np.testing.assert_array_equal(fv.gather(X, np.int64([1])), X[[1]])
        with pytest.raises(fv.Error, match="99"):
            fv.gather(X, np.int64([99]))


def test_threads_repeat_one_call_at_once():
    def blur(seed):
        image = normal(seed, 60, 60)
        expected = fv.vision.gaussian_blur(fv.tensor(image), 7).numpy()
        return all(np.array_equal(fv.vision.gaussian_blur(image, 7), expected) for _ in range(300))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(blur, range(4)))
