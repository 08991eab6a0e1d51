"""`foveal compare`. What it says of time is checked only for its form."""

import json
import math
import subprocess
import sys
from functools import partial

import foveal as fv
import numpy as np
import pytest
from foveal.compare import _command, main, runtimes, timing
from foveal.compare.agreement import largest_difference
from onnx import helper
from support import normal, one_node, onnx_model
from tflite_files import one_operator

X = normal(1, 1, 4)


@pytest.fixture(autouse=True)
def quick(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(_command, "time_in_turns", partial(timing.time_in_turns, seconds=0))
    monkeypatch.setattr(timing, "wait_until_idle", lambda: None)
    monkeypatch.setitem(sys.modules, "openvino", None)
    model = onnx_model(
        [helper.make_node("Gather", ["table", "ids"], ["y"])], {"table": X, "ids": np.int32([0])}
    )
    for value in model.graph.input:
        value.type.tensor_type.shape.dim[0].dim_param = value.name
    (tmp_path / "net.onnx").write_bytes(model.SerializeToString())


def rows(capsys, *arguments, status=0):
    assert main([*arguments, "--json"]) == status
    return {row["runtime"]: row for row in json.loads(capsys.readouterr().out)["runtimes"]}


def test_a_table(capsys):
    np.save("ids.npy", [2, 0, 1])
    assert (
        main(["net.onnx", "--shape", "3x4", "ids=ids.npy", "--threads=1", "--precision=strict"])
        == 0
    )
    title, device, _, _, own, peer, missing = capsys.readouterr().out.splitlines()
    assert title == "net.onnx: table float32[3, 4], ids int32[3]"
    assert device.endswith("1 thread, strict precision")
    assert float(own.split()[1]) > 0
    assert peer.startswith("ONNX Runtime") and peer.split()[-4:] == [
        "as",
        "fast",
        "0.0e+00",
        "agree",
    ]
    assert missing.endswith("not installed: pip install openvino")


def test_a_tflite_model_with_a_free_batch(capsys, data):
    path = str(data / "mlperf_tiny/kws_ref_model.tflite")
    found = rows(capsys, path, "--shape", "input_1=2x49x10x1")
    own, peer = found["Foveal"], found["LiteRT"]
    assert peer["results"].startswith("agree")
    assert peer["speedup"] == pytest.approx(peer["milliseconds"] / own["milliseconds"])


def test_a_tflite_model_with_variables(capsys, data):
    found = rows(capsys, str(data / "tflite_micro/trained_lstm.tflite"))
    assert found["LiteRT"]["results"] == "agree"


@pytest.mark.parametrize(
    ("factor", "verdict", "status"),
    [(1.0001, "agree", 0), (1.01, "agree roughly", 0), (2, "differ", 1)],
)
def test_a_peer_with_other_results(capsys, monkeypatch, factor, verdict, status):
    def load(path, threads):
        return lambda inputs: [factor * runtimes.foveal(path, threads)(inputs)[0]]

    monkeypatch.setattr(runtimes, "onnx_runtime", load)
    peer = rows(capsys, "net.onnx", "--shape", "2x4", status=status)["ONNX Runtime"]
    assert peer["results"] == verdict
    assert peer["difference"] == pytest.approx(1 - 1 / factor, rel=0.01)


def test_a_peer_that_cannot_load_the_model(capsys, tmp_path):
    (tmp_path / "net.tflite").write_bytes(one_operator("TANH", [np.float64(X)], [np.float64(X)])[0])
    found = rows(capsys, "net.tflite")
    assert found["LiteRT"]["results"].startswith("failed: ")
    assert found["Foveal"]["milliseconds"] > 0


def test_random_results_are_not_compared(capsys, tmp_path):
    (tmp_path / "net.onnx").write_bytes(one_node("RandomNormalLike", {"x": X}))
    assert "random" in rows(capsys, "net.onnx")["ONNX Runtime"]["results"]


@pytest.mark.parametrize(
    ("ours", "theirs", "quantization", "expected"),
    [
        ([1.0, -4.0], [2.0, -4.0], None, 0.25),
        ([0.0], [0.0], None, 0),
        ([], [], None, 0),
        ([1.0], [1.0, 1.0], None, math.inf),
        ([np.nan, -np.inf, 1], [np.nan, -np.inf, 2], None, 0.5),
        ([np.nan, 1], [0.0, 1], None, math.inf),
        ([7, 1, 1, 1], [900, 1, 1, 1], None, 0.25),
        (np.int8([-128]), np.int8([127]), fv.Quantization(1), 1),
    ],
)
def test_differences(ours, theirs, quantization, expected):
    assert largest_difference([fv.Port("y", "", None, quantization)], [ours], [theirs]) == expected


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("absent.onnx", 1, "absent.onnx: cannot read"),
        ("net.onnx absent.npy", 1, "absent.npy: cannot read"),
        ("net.onnx net.onnx", 1, "as a .npy file"),
        ("net.onnx ids=x.npy", 1, 'do not fit "ids"'),
        ("net.onnx y=x.npy", 1, 'no input "y"'),
        ("net.onnx x.npy x.npy x.npy", 1, "no input left"),
        ("net.onnx x.npy --shape table=1x4", 1, "given twice"),
        ("net.onnx --shape 2x5", 1, "expected f32[?, 4]"),
        ("net.onnx --shape wide", 1, "sizes such as"),
        ("net.onnx --device abacus", 1, "abacus"),
        ("net.onnx --threads 0", 2, "1 or more"),
        ("", 2, "model"),
    ],
)
def test_bad_input(capsys, arguments, status, message):
    np.save("x.npy", X)
    assert main(arguments.split()) == status
    printed = capsys.readouterr()
    assert message in printed.err and not printed.out


def test_as_a_module():
    command = [sys.executable, "-m", "foveal.compare", "absent.onnx"]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert (finished.returncode, finished.stderr[:8]) == (1, "foveal: ")
