"""Networks that sample their own maps, with seeded weights, against ONNX Runtime."""

import foveal as fv
import pytest
from peers.sampling_suite import comparable, raft, rt_detr
from support import onnx_runtime

NETWORKS = {
    "RAFT": lambda folder: raft(folder, "small", 128, 136),
    "RT-DETR": lambda folder: rt_detr(folder, 160),
}


@pytest.fixture(scope="module", params=NETWORKS)
def network(request, tmp_path_factory):
    return request.param, *NETWORKS[request.param](tmp_path_factory.mktemp("networks"))


def test_agrees_with_onnx_runtime(network, model_device):
    name, path, inputs = network
    results = comparable(name, fv.Model(path, model_device).run(inputs).values())
    for ours, theirs in zip(results, comparable(name, onnx_runtime(path, inputs)), strict=True):
        assert abs(ours - theirs).max() <= 1e-4 * abs(theirs).max()
