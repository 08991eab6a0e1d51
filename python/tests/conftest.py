import os
from pathlib import Path

import foveal as fv
import peers  # noqa: F401  Turns the peers' telemetry off.
import pytest
from hypothesis import HealthCheck, settings
from support import F32_PRECISION, VECTOR_SETS

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")

CHECKOUT = Path(__file__).parents[2]


def missing(what):
    (pytest.fail if "FOVEAL_NO_SKIPS" in os.environ else pytest.skip)(f"missing: {what}")


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("FOVEAL_TEST_DATA", CHECKOUT.parent / "shared" / "data"))
    if not folder.is_dir():
        missing(folder)
    return folder


@pytest.fixture(scope="session")
def opencl():
    if len(fv.list_devices()) == 2:
        missing("an OpenCL device")
    return fv.Device("opencl")


@pytest.fixture(scope="session", params=["reference", *VECTOR_SETS, "opencl"])
def device(request):
    """The reference, the CPU with each instruction set, and OpenCL."""
    if request.param == "opencl":
        return request.getfixturevalue("opencl")
    return (
        fv.Device("reference")
        if request.param == "reference"
        else fv.Device("cpu", isa=request.param)
    )


@pytest.fixture(scope="session", params=["cpu", "opencl"])
def model_device(request):
    return (
        request.getfixturevalue("opencl")
        if request.param == "opencl"
        else fv.Device(precision=F32_PRECISION)
    )
