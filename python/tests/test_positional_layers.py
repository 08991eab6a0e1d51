import foveal as fv
import numpy as np
import pytest
import torch
from support import assert_close, normal


def in_layout(x, layout):
    return np.asarray(x) if layout == "nchw" else np.moveaxis(np.asarray(x), 1, -1)


@pytest.mark.parametrize("layout", ["nchw", "nhwc"])
def test_locally_connected(device, layout):
    x, weights, bias = normal(1, 2, 3, 8, 6), normal(2, 4, 7, 5, 3, 3, 2), normal(3, 4, 7, 5)
    patches = (
        torch.nn.functional.unfold(torch.from_numpy(x), (3, 2), padding=1, stride=(2, 1))
        .numpy()
        .reshape(2, 18, 4, 7)
    )
    expected = np.einsum("nkyx,yxok->noyx", patches, weights.reshape(4, 7, 5, 18)) + bias.transpose(
        2, 0, 1
    )
    actual = fv.locally_connected(
        in_layout(x, layout), weights, bias, (2, 1), [(1, 1), (1, 1)], layout=layout, device=device
    )
    assert_close(actual, in_layout(expected, layout))


@pytest.mark.parametrize("layout", ["nchw", "nhwc"])
def test_max_unpool(device, layout):
    x = normal(1, 2, 3, 7, 6)
    functional = torch.nn.functional
    expected = functional.max_unpool2d(
        *functional.max_pool2d(torch.from_numpy(x), 2, return_indices=True), 2, output_size=(7, 6)
    )
    pooled = fv.max_pool_with_indices(
        in_layout(x, layout), (2, 2), (2, 2), layout=layout, device=device
    )
    np.testing.assert_array_equal(
        fv.max_unpool(*pooled, (7, 6), layout, device=device), in_layout(expected, layout)
    )
    with pytest.raises(fv.Error, match="out of range"):
        fv.max_unpool(*pooled, (3, 3), layout, device=device)
