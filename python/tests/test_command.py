"""The `foveal` command that pip installs. tests/cli tests what each command does."""

import json
import os
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import foveal as fv
import numpy as np
import pytest
from conftest import CHECKOUT

COMMAND = Path(sysconfig.get_path("scripts"), "foveal")
CAT = CHECKOUT / "examples" / "chelsea.png"


def foveal(*words, **options):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run([COMMAND, *words], **streams | options)


def test_it_is_also_the_main_module():
    printed = subprocess.check_output([sys.executable, "-m", "foveal", "--version"])
    assert printed == foveal("--version").stdout == f"foveal {fv.__version__}\n".encode()


def test_it_starts_without_numpy():
    result = foveal("devices", "--json", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert json.loads(result.stdout)[0]["name"] == "cpu"
    assert b"_foveal_command" in result.stderr
    assert b"numpy" not in result.stderr


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [([], 2, b"subcommand"), (["run"], 2, b"model"), (["inspect", "no.onnx"], 1, b"no.onnx")],
)
def test_errors_have_the_native_status(words, status, message):
    result = foveal(*words)
    assert (result.returncode, result.stdout) == (status, b"")
    assert message in result.stderr


def test_pictures_pass_through_pipes():
    result = foveal("vision", "-", "resize:width=100", "-o", "-", input=CAT.read_bytes())
    assert fv.decode_image(result.stdout).shape[1] == 100


def test_file_names_need_not_be_utf8(tmp_path):
    name = bytes(tmp_path) + b"/\xff.png"
    assert foveal("vision", CAT, "canny", "-o", name).returncode == 0
    assert np.any(fv.decode_image(Path(os.fsdecode(name)).read_bytes()))


def test_a_full_disk_is_an_error():
    with Path("/dev/full").open("wb") as full:
        result = foveal("devices", stdout=full)
    assert result.returncode == 1
    assert b"cannot write" in result.stderr


def test_a_closed_pipe_ends_it_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    result = foveal("--help", stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (-signal.SIGPIPE, b"")


@pytest.mark.parametrize(
    ("inherited", "status"), [(signal.SIG_DFL, -signal.SIGINT), (signal.SIG_IGN, 1)]
)
def test_ctrl_c_ends_native_code_unless_it_is_ignored(inherited, status):
    with subprocess.Popen(
        [COMMAND, "vision", "-", "canny", "-o", "-"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, inherited),
    ) as process:
        # More than a pipe holds, so the command is now reading.
        process.stdin.write(CAT.read_bytes()[:100] + bytes(4 << 20))
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == status


def test_compare_is_listed_and_gets_its_arguments():
    assert b"compare" in foveal("--help").stdout
    program = """
import sys, types, _foveal_command
sys.modules["foveal.compare"] = types.SimpleNamespace(main=lambda words: print(words) or 7)
sys.exit(_foveal_command.main())
"""
    words = [sys.executable, "-c", program, "compare", "net.onnx", "--help"]
    result = subprocess.run(words, capture_output=True)
    assert (result.returncode, result.stdout) == (7, b"['net.onnx', '--help']\n")
