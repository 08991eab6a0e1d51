"""The benchmark's grids leave no function out, and each case agrees with its peers."""

import foveal as fv
import numpy as np
import pytest
from operator_table import functions
from peers import tensor_suite, vision_suite
from peers.grid import checked_contenders, draw, forms_of

GRIDS = [vision_suite.GRID, tensor_suite.GRID]


def test_every_public_function_has_a_case():
    timed = {case.function for grid in GRIDS for case in grid.cases}
    assert timed == {
        *functions(),
        *(f"vision.{name}" for name in fv.vision.__all__ if name.islower()),
    }


@pytest.mark.parametrize(
    ("grid", "case"),
    [pytest.param(grid, case, id=str(case)) for grid in GRIDS for case in grid.cases],
)
def test_a_case_agrees_with_its_peers(grid, case):
    device = fv.Device("cpu")
    with np.errstate(all="ignore"):
        contenders = [
            checked_contenders(grid, case, draw(case, *form, "small", grid.views, 1), device)
            for form in forms_of(grid, case, device)
        ]
    assert {name for some in contenders for name in some} == {"Foveal", *case.peers}
