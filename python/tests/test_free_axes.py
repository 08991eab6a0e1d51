"""Models whose sizes change from run to run: they are traced once, and give what ONNX Runtime gives."""

from concurrent.futures import ThreadPoolExecutor

import foveal as fv
import numpy as np
import pytest
import torch
from onnx import numpy_helper, parser
from support import F32_PRECISION, onnx_runtime

RANDOM = np.random.default_rng(1)


def floats(*shape):
    return RANDOM.standard_normal(shape, dtype=np.float32)


def parsed(text, **constants):
    model = parser.parse_model('<ir_version: 9, opset_import: ["": 18]>' + text)
    model.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(values), name) for name, values in constants.items()
    )
    return model.SerializeToString()


def check(content, feeds, device):
    model = fv.Model(content, device)
    for feed in feeds:
        for ours, theirs in zip(model.run(feed).values(), onnx_runtime(content, feed), strict=True):
            assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
            np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4)
    return model


def exported(function, tmp_path, *free_axes):
    class Network(torch.nn.Module):
        def forward(self, x):
            return function(x)

    path = tmp_path / "network.onnx"
    torch.onnx.export(
        Network(),
        (torch.zeros(2, 4, 9, 11),),
        path,
        input_names=["x"],
        dynamic_axes={"x": {axis: f"size{axis}" for axis in free_axes}},
        dynamo=False,
        opset_version=17,
    )
    return path.read_bytes()


def windows(x):
    n, c, h, w = x.shape
    x = torch.nn.functional.pad(x, (0, (3 - w % 3) % 3, 0, (3 - h % 3) % 3))
    tiles = x.reshape(n, c, -1, 3, x.shape[3] // 3, 3).permute(0, 2, 4, 3, 5, 1)
    mixed = tiles.reshape(-1, 9, c).softmax(1).reshape(tiles.shape).permute(0, 5, 1, 3, 2, 4)
    return mixed.reshape(x.shape)[:, :, :h, :w]


def attention(x):
    rows = x.flatten(2).transpose(1, 2)
    places = torch.arange(rows.shape[1])
    scores = rows @ rows.transpose(1, 2) / torch.sqrt(torch.as_tensor(rows.shape[1]).float())
    return scores.masked_fill(places[None] > places[:, None], -1e9).softmax(-1) @ rows


TABLE = torch.randn(40, 40)
interpolate = torch.nn.functional.interpolate
SHAPE_ARITHMETIC = {
    "windows": windows,
    "attention": attention,
    "a slice of a constant": lambda x: x + TABLE[: x.shape[2], 1 : x.shape[3] + 1],
    "back to the size": lambda x: x + interpolate(x[:, :, ::2, ::2], x.shape[2:]),
    "a fractional scale": lambda x: interpolate(x, scale_factor=1.7, mode="bilinear"),
    "repeats": lambda x: x[:, :1, :1].repeat(1, 2, x.shape[2], 1) + x[:, 2:],
    "chunks": lambda x: torch.cat(torch.cat([x, x], 3).chunk(2, 3), 1),
    "ceil mode": lambda x: torch.nn.functional.max_pool2d(x, 2, 2, 1, ceil_mode=True),
    "a range of floats": lambda x: x * torch.arange(0.5, x.shape[3], 1.0),
    "a group norm": lambda x: torch.nn.functional.group_norm(x, 2),
    "a shape as the result": lambda x: torch.ones(x.shape[2] * 2 + 1, x.shape[3] // 2) * x.shape[0],
    "a mask": lambda x: x[x > 0.5].reshape(-1, 1) * torch.ones(x.shape[3]),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", SHAPE_ARITHMETIC)
def test_exported_arithmetic_on_shapes_holds_for_every_size(name, tmp_path, model_device):
    content = exported(SHAPE_ARITHMETIC[name], tmp_path, 0, 2, 3)
    # Some sizes are equal by chance, or are 1, both in the first run and later.
    shapes = [(4, 4, 4), (1, 6, 9), (2, 7, 5), (3, 1, 2), (1, 1, 1), (2, 12, 12), (2, 5, 13)]
    for order in (shapes, shapes[::-1]):
        check(content, ({"x": floats(n, 4, h, w)} for n, h, w in order), model_device)


def test_a_result_does_not_depend_on_the_earlier_runs(tmp_path):
    content = exported(lambda x: attention(windows(x)), tmp_path, 0, 2, 3)
    model = fv.Model(content)
    for _ in range(40):
        feed = {"x": floats(RANDOM.integers(1, 4), 4, *RANDOM.integers(1, 9, 2))}
        np.testing.assert_equal(model.run(feed), fv.Model(content).run(feed))


def test_threads_with_different_shapes_share_a_model(tmp_path):
    content = exported(lambda x: attention(windows(x)), tmp_path, 0, 2, 3)
    feeds = [
        {"x": floats(RANDOM.integers(1, 4), 4, *RANDOM.integers(1, 12, 2))} for _ in range(200)
    ]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(fv.Model(content).run, feeds))
    np.testing.assert_equal(results, list(map(fv.Model(content).run, feeds)))


def test_padding_that_keeps_the_size_follows_it(model_device):
    content = parsed(
        """g (float[1, 3, H, W] x) => (y, z) {
            a = Conv <auto_pad = "SAME_UPPER", strides = [2, 3]> (x, w)
            y = AveragePool <auto_pad = "SAME_LOWER", kernel_shape = [3, 2], strides = [2, 2]> (a)
            z = ConvTranspose <auto_pad = "SAME_UPPER", strides = [2, 2]> (a, w)
        }""",
        w=floats(5, 3, 3, 4),
    )
    check(content, ({"x": floats(1, 3, h, h + 3)} for h in range(4, 12)), model_device)


def test_sizes_that_do_not_fit_are_named_after_others_have_run():
    model = fv.Model(
        parsed(
            """g (float[N] a, float[M] b) => (y) {
                [sum] s = Add(a, b)
                [pairs] y = Reshape(s, shape)
            }""",
            shape=[-1, 2],
        )
    )
    model.run({"a": floats(4), "b": floats(4)})
    with pytest.raises(fv.Error, match=r'node "sum".*\[4\] and \[6\] do not broadcast'):
        model.run({"a": floats(4), "b": floats(6)})
    with pytest.raises(fv.Error, match=r'node "pairs".*holds the 5 elements'):
        model.run({"a": floats(5), "b": floats(5)})
    assert model.run({"a": floats(1), "b": floats(6)})["y"].shape == (3, 2)


def test_a_model_holds_its_weights_once_and_can_unpack_them():
    constants = {"w": floats(200, 300), "v": floats(100, 200), "k": floats(70, 100, 2, 2)}
    # The branch is traced anew for one row, and then reads the weights in other ways.
    content = parsed(
        """g (float[N, 200] x) => (y) {
            n = Size(x)
            one = Equal(n, row)
            y = If(one) <then_branch = t () => (a) {
                s = ReduceSum <keepdims = 0> (w)
                m = ReduceSum <keepdims = 0> (k)
                p = Mul(x, v)
                q = Add(s, m)
                a = Add(p, q)
            }, else_branch = e () => (b) {
                p = MatMul(x, w)
                q = Gemm <transB = 1> (x, v)
                maps = Reshape(q, pixel)
                c = Conv <pads = [1, 1, 0, 0]> (maps, k)
                f = Flatten(c)
                b = Concat <axis = 1> (p, f)
            }>
        }""",
        row=200,
        pixel=[-1, 100, 1, 1],
        **constants,
    )
    weights = sum(values.nbytes for values in constants.values())
    device = fv.Device(precision=F32_PRECISION)
    use = check(content, ({"x": floats(n, 200)} for n in (2, 5)), device).memory_use()
    assert use.constants < 1000
    assert weights <= use.packed_weights < 1.1 * weights
    check(content, ({"x": floats(n, 200)} for n in (2, 1, 3)), device)


CACHE = """g (float[B, 2, P, 3] past, float[B, 2, N, 3] x) => (float[B, 2, T, 3] present, y) {
    new = Tanh(x)
    present = Concat <axis = 2> (past, new)
    keys = Transpose <perm = [0, 1, 3, 2]> (present)
    y = MatMul(x, keys)
}"""


@pytest.mark.parametrize("batch", [1, 2])
def test_a_cache_grows_in_place_and_earlier_results_stay(batch):
    content = parsed(CACHE)
    model = fv.Model(content)
    state = model.new_state({"present": "past"})
    past, caches = floats(batch, 2, 0, 3), []
    for count in [3, *[1] * 60, 0, 4]:
        x = floats(batch, 2, count, 3)
        results = model.run({"x": x}, state=state)
        past, y = onnx_runtime(content, {"past": past, "x": x})
        np.testing.assert_allclose(results["y"], y, atol=1e-5)
        caches.append((results["present"], past))
    assert len({ours.ctypes.data for ours, _ in caches}) <= 5
    # Going back to an earlier cache must not write over a later one.
    model.run({"x": floats(batch, 2, 1, 3), "past": caches[-4][0]}, state=state)
    for ours, theirs in caches:
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_a_cancelled_run_leaves_a_growing_cache_as_it_was():
    model = fv.Model(
        parsed(CACHE.replace("MatMul(x, keys)", "Gather(keys, i)").replace("] x)", "] x, int64 i)"))
    )
    state = model.new_state({"present": "past"})
    x = floats(1, 2, 2, 3)
    model.run({"x": x, "i": np.int64(0)}, state=state)
    with pytest.raises(fv.Error, match="out of range"):
        model.run({"x": x + 1, "i": np.int64(9)}, state=state)
    present = model.run({"x": -x, "i": np.int64(0)}, state=state)["present"]
    np.testing.assert_allclose(present, np.tanh(np.concatenate([x, -x], 2)), atol=1e-6)


def test_loops_and_branches_nest_and_change_their_shapes(model_device):
    content = parsed(
        """g (float[N] x, int64 trips) => (grown, sums) {
            grown, sums = Loop(trips, "", x) <body =
            b (int64 i, bool go, float[M] v) => (bool on, w, float s) {
                on = Identity(go)
                s = ReduceSum <keepdims = 0> (v)
                positive = Greater(s, zero)
                w = If(positive) <then_branch = t () => (a) {
                    kept = Greater(v, zero)
                    some = Compress(v, kept)
                    minus = Neg(some)
                    a = Concat <axis = 0> (minus, x, minus)
                }, else_branch = e () => (b) {
                    b = Loop(i, "", v) <body = c (int64 j, bool more, float[K] u) => (bool again, r) {
                        again = Identity(more)
                        r = Add(u, half)
                    }>
                }>
            }>
        }""",
        zero=np.float32(0),
        half=np.float32(0.5),
    )
    feeds = [{"x": floats(n), "trips": np.array(trips)} for n, trips in [(3, 9), (5, 1), (1, 12)]]
    check(content, feeds, model_device)


def test_a_loop_slices_by_its_trip(model_device):
    content = parsed(
        """g (float[N, 2] x) => (sums) {
            rows = Shape <end = 1> (x)
            sums = Loop(rows, "") <body = b (int64 i, bool go) => (bool on, float[2] s) {
                on = Identity(go)
                first = Unsqueeze(i, zero)
                rest = Slice(x, first, rows)
                s = ReduceSum <keepdims = 0> (rest, zero)
            }>
        }""",
        zero=[0],
    )
    check(content, ({"x": floats(n, 2)} for n in (25, 1, 4)), model_device)


def test_a_scan_goes_along_any_axis_either_way(model_device):
    content = parsed(
        """g (float[3] first, float[N, 3] a, float[3, N] b) => (last, y, z) {
            last, y, z = Scan(first, a, b) <
                num_scan_inputs = 2, scan_input_axes = [0, -1], scan_input_directions = [0, 1],
                scan_output_axes = [1, 0], scan_output_directions = [0, 1],
                body = s (float[3] total, float[3] p, float[3] q) => (float[3] next, float[3] u, float[3] v) {
                    u = Mul(p, q)
                    next = Add(total, u)
                    v = Identity(next)
                }>
        }"""
    )
    feeds = [{"first": floats(3), "a": floats(n, 3), "b": floats(3, n)} for n in (4, 1, 7)]
    model = check(content, feeds, model_device)
    with pytest.raises(fv.Error, match="length of each scanned input: expected 4, got 7"):
        model.run(feeds[0] | {"b": feeds[2]["b"]})


def test_a_list_of_unlike_entries_is_refused():
    content = parsed(
        """g (float[N] x, int64 trips) => (last, all) {
            [doubling] last, all = Loop(trips, "", x) <body =
            b (int64 i, bool go, float[M] v) => (bool on, w, e) {
                on = Identity(go)
                w = Concat <axis = 0> (v, v)
                e = Identity(v)
            }>
        }"""
    )
    with pytest.raises(fv.Error, match=r'"doubling".*f32\[4\] follows f32\[2\]'):
        fv.Model(content).run({"x": floats(2), "trips": np.array(2)})
