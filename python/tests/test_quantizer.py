import foveal as fv
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from peers import runtimes
from support import normal, onnx_runtime


class Net:
    """Writes a float model, with seeded weights."""

    def __init__(self, opset=17):
        self.opset, self.nodes, self.constants = opset, [], {}
        self.random = np.random.default_rng(0)

    def constant(self, values):
        name = f"c{len(self.constants)}"
        values = np.asarray(values)
        self.constants[name] = values.astype(np.float32) if values.dtype.kind == "f" else values
        return name

    def op(self, kind, *inputs, outputs=1, **attributes):
        name = f"{kind}{len(self.nodes)}"
        results = [f"{name}_{i}" for i in range(outputs)]
        inputs = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        self.nodes.append(helper.make_node(kind, inputs, results, name, **attributes))
        return results[0] if outputs == 1 else results

    def conv(self, x, inputs, outputs, size=1, group=1, gains=(1, 1), **attributes):
        """`gains` multiply the input and the output channels."""
        shape = (outputs, inputs // group, size, size)
        weights = self.random.normal(0, np.prod(shape[1:]) ** -0.5, shape)
        weights *= np.reshape(gains[0], (1, -1, 1, 1)) * np.reshape(gains[1], (-1, 1, 1, 1))
        bias = self.random.normal(0, 0.1, outputs) * gains[1]
        attributes = attributes or {"pads": [size // 2] * 4}
        return self.op("Conv", x, weights, bias, group=group, **attributes)

    def dense(self, x, inputs, outputs):
        product = self.op("MatMul", x, self.random.normal(0, inputs**-0.5, (inputs, outputs)))
        return self.op("Add", self.random.normal(0, 0.1, outputs), product)

    def save(self, path, result, shape, rank):
        self.nodes.append(helper.make_node("Identity", [result], ["y"]))
        graph = helper.make_graph(
            self.nodes,
            "net",
            [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", *shape])],
            [
                helper.make_tensor_value_info(
                    "y", TensorProto.FLOAT, ["batch"] + [None] * (rank - 1)
                )
            ],
            [numpy_helper.from_array(x, name) for name, x in self.constants.items()],
        )
        opsets = [helper.make_opsetid("", self.opset)]
        model = helper.make_model(graph, ir_version=8, opset_imports=opsets, doc_string="A test")
        helper.set_model_props(model, {"labels": "cat,dog"})
        onnx.save(model, path)
        return path


MAP = (4, 12, 12)
UNEVEN = np.geomspace(0.01, 1, 16)


def residual(net):
    x = net.op("MaxPool", net.op("Relu", net.conv("x", 4, 16, 3)), kernel_shape=[2, 2])
    norm = [net.random.uniform(0.5, 1.5, 16) for _ in range(4)]
    branch = net.op(
        "BatchNormalization", net.conv(x, 16, 16, 3, auto_pad="SAME_UPPER", strides=[1, 1]), *norm
    )
    x = net.op("Flatten", net.op("GlobalAveragePool", net.op("Relu", net.op("Add", x, branch))))
    return net.op("Gemm", x, net.random.normal(0, 0.3, (10, 16)), np.ones(10), transB=1), 2


def mobile(net):
    x = net.op("Clip", net.conv("x", 4, 16, 3, gains=(1, 4 * UNEVEN)), 0.0, 6.0)
    x = net.conv(x, 16, 16, 3, group=16, gains=(1, 1))
    x = net.op("Mul", x, net.op("Sigmoid", x))
    gate = net.op("HardSigmoid", net.conv(net.op("ReduceMean", x, axes=[2, 3]), 16, 16))
    x = net.op("HardSwish", net.conv(net.op("Mul", gate, x), 16, 8))
    return net.conv(x, 8, 8), 4


def shuffle(net):
    x = net.op("Relu", net.conv("x", 4, 16, gains=(1, UNEVEN)))
    left, right = net.op("Split", x, axis=1, outputs=2)
    right = net.op("Relu", net.conv(right, 8, 8, 3, group=2))
    x = net.op("Reshape", net.op("Concat", left, right, axis=1), [0, 2, 8, 12, 12])
    x = net.op("Reshape", net.op("Transpose", x, perm=[0, 2, 1, 3, 4]), [0, 16, 12, 12])
    return net.conv(x, 16, 8, 3, dilations=[2, 2], strides=[2, 1]), 4


def upsampling(net):
    x = net.op("LeakyRelu", net.conv("x", 4, 16, 3, gains=(1, UNEVEN)))
    x = net.op("Resize", net.op("Pad", x, [0, 0, 1, 1] * 2), "", [1.0, 1, 2, 2], mode="linear")
    x = net.op("ConvTranspose", x, net.random.normal(0, 0.2, (16, 8, 2, 2)), strides=[2, 2])
    return net.conv(net.op("Relu", x), 8, 3), 4


def transformer(net):
    x = net.dense(net.op("Reshape", "x", [0, 18, 32]), 32, 32)
    outliers = np.where(np.arange(32) % 11, 1.0, 20)
    normed = net.op("LayerNormalization", x, outliers, np.zeros(32))
    q, k, v = (
        net.op("MatMul", normed, net.random.normal(0, 0.1, (32, 32)) / outliers[:, None])
        for _ in "qkv"
    )
    scores = net.op("Softmax", net.op("MatMul", q, net.op("Transpose", k, perm=[0, 2, 1])))
    x = net.op("Add", x, net.dense(net.op("MatMul", scores, v), 32, 32))
    return net.op("Add", x, net.dense(net.op("Relu", net.dense(x, 32, 72)), 72, 32)), 3


def write(folder, build, opset=17):
    net = Net(opset)
    result, rank = build(net)
    return net.save(folder / "net.onnx", result, MAP, rank)


def feeds(count=40, seed=0, batch=1):
    return ({"x": normal(1000 * seed + i, batch, *MAP)} for i in range(count))


def error_of(run, source):
    """On a batch that calibration never saw."""
    (feed,) = feeds(1, seed=1, batch=8)
    (exact,) = onnx_runtime(source, feed)
    return np.linalg.norm(run(feed)[0] - exact) / np.linalg.norm(exact)


def as_written(path):
    """Without VNNI, ONNX Runtime's fused kernels saturate."""
    return runtimes.onnx_runtime(path, 1, optimises=False)


def kernels(path):
    layers = fv.Model(path).profile(next(feeds(1)))
    return [layer.kernel for layer in layers if layer.flops]


@pytest.fixture
def result(tmp_path):
    return tmp_path / "int8.onnx"


@pytest.mark.parametrize("build", [residual, mobile, shuffle, upsampling, transformer])
def test_the_result_is_standard_and_close(build, tmp_path, result):
    source = write(tmp_path, build)
    report = fv.quantize(source, feeds(), result)
    before, after = onnx.load(source), onnx.load(result)
    onnx.checker.check_model(after, full_check=True)
    assert (after.graph.input, after.graph.output) == (before.graph.input, before.graph.output)
    assert (after.metadata_props, after.doc_string) == (before.metadata_props, before.doc_string)
    assert {node.domain for node in after.graph.node} == {""}
    kept = {node.name for node in before.graph.node if node.op_type != "BatchNormalization"}
    assert kept <= {node.name for node in after.graph.node}

    error = error_of(runtimes.foveal(result, 1), source)
    assert error < 0.04
    assert error_of(as_written(result), source) == pytest.approx(error, rel=0.2)
    assert runtimes.onnx_runtime(result, 1)(next(feeds(1)))[0].ndim == len(
        before.graph.output[0].type.tensor_type.shape.dim
    )
    assert sum("8-bit" in kernel for kernel in kernels(result)) == report.quantized_layers > 2
    assert (report.calibration_samples, report.held_back_samples) == (32, 8)
    assert (report.bytes_before, report.bytes_after) == (
        source.stat().st_size,
        result.stat().st_size,
    )
    assert report.agreement > 0.8
    assert len(report.sensitive_layers) == report.quantized_layers
    assert report.sensitive_layers[0].name in str(report)
    assert report.float_layers == report.warnings == []


def test_the_report_has_what_a_run_would_find(tmp_path, result):
    source = write(tmp_path, mobile)
    (feed,) = feeds(1)
    report = fv.quantize(source, [feed] * 40, result)
    (exact,), (found,) = onnx_runtime(source, feed), runtimes.foveal(result, 1)(feed)
    error = np.linalg.norm(found - exact) / np.linalg.norm(exact)
    assert report.outputs == {"y": (report.error, report.agreement)}
    assert report.error == pytest.approx(error, rel=1e-3)
    assert report.agreement == pytest.approx((found.argmax(1) == exact.argmax(1)).mean())


@pytest.mark.parametrize("activation", ["Relu", "HardSwish"])
def test_narrow_channels_keep_their_precision(activation, tmp_path, result):
    def build(net):
        x = net.op(activation, net.conv("x", 4, 16, 3, gains=(1, UNEVEN)))
        return net.conv(x, 16, 16, gains=(1 / UNEVEN, 1)), 4

    source = write(tmp_path, build)
    fv.quantize(source, feeds(), result)
    # One scale for all channels leaves over 15%.
    assert error_of(runtimes.foveal(result, 1), source) < 0.05


def test_weights_make_up_for_each_others_rounding(tmp_path, result):
    source = write(tmp_path, lambda net: (net.conv("x", 4, 16, 5, pads=[0] * 4), 4))
    flat = [
        {"x": np.full((1, *MAP), i * 6, np.float32) + feed["x"].round().clip(0, 1)}
        for i, feed in enumerate(feeds())
    ]
    fv.quantize(source, flat, result)
    weights = numpy_helper.to_array(onnx.load(source).graph.initializer[0]).reshape(16, -1)
    written = {x.name: numpy_helper.to_array(x) for x in onnx.load(result).graph.initializer}
    scales = written["c0_scale"][:, None]
    fitted = written["c0_quantized"].reshape(16, -1) * scales
    nearest = (weights / scales).round() * scales
    # On flat pictures, only the sum of a filter counts.
    assert (
        np.linalg.norm((fitted - weights).sum(1)) < np.linalg.norm((nearest - weights).sum(1)) / 3
    )


def test_the_same_samples_give_the_same_file(tmp_path, result):
    def in_one_buffer():
        buffer = np.empty((1, *MAP), np.float32)
        for feed in feeds():
            buffer[:] = feed["x"]
            yield {"x": buffer}

    source = write(tmp_path, mobile)
    fv.quantize(source, list(feeds()), result, device=fv.Device(threads=1))
    fv.quantize(source, in_one_buffer(), tmp_path / "again.onnx", device=fv.Device(threads=3))
    assert result.read_bytes() == (tmp_path / "again.onnx").read_bytes()


def test_only_a_draw_of_many_samples_is_kept(tmp_path, result):
    report = fv.quantize(write(tmp_path, residual), feeds(1000), result)
    assert report.calibration_samples + report.held_back_samples == 256


def delicate(net):
    """Its second layer reads small differences between large numbers."""
    x = net.op("Add", net.conv("x", 4, 16), np.full((1, 12, 12), 1000.0))
    x = net.op(
        "Sub", net.op("Conv", x, np.eye(16).reshape(16, 16, 1, 1)), np.full((1, 12, 12), 1000.0)
    )
    return net.conv(net.op("Relu", net.conv(x, 16, 16)), 16, 4), 4


def test_the_fewest_layers_stay_in_float_for_a_bound(tmp_path, result):
    source = write(tmp_path, delicate)
    report = fv.quantize(source, feeds(), result, max_error=0.05)
    assert report.float_layers == [report.sensitive_layers[0].name] == ["Conv2"]
    assert report.quantized_layers == 3
    assert report.error <= 0.05
    assert error_of(runtimes.foveal(result, 1), source) < 0.05


def test_a_ruined_model_is_mended_with_a_warning(tmp_path, result):
    source = write(tmp_path, delicate)
    with pytest.warns(UserWarning, match="some stay in float"):
        assert fv.quantize(source, feeds(), result).float_layers == ["Conv2"]
    assert fv.quantize(source, feeds(), result, max_error=np.inf).error > 0.25


def test_a_bound_that_cannot_be_met_writes_nothing(tmp_path, result):
    result.write_bytes(b"earlier")
    with pytest.raises(fv.Error, match="cannot be kept within 1e-05"):
        fv.quantize(write(tmp_path, residual), feeds(), result, max_error=1e-5)
    assert result.read_bytes() == b"earlier"


@pytest.mark.parametrize(
    ("build", "options", "bound"),
    [
        (transformer, {"dynamic": True}, 0.1),
        (residual, {"dynamic": True}, 0.03),
        (transformer, {"weights": 8}, 0.03),
        (residual, {"weights": 4}, 0.15),
    ],
)
def test_two_methods_need_no_samples(build, options, bound, tmp_path, result):
    source = write(tmp_path, build)
    with pytest.warns(UserWarning, match="not measured"):
        report = fv.quantize(source, None, result, **options)
    assert report.error is None
    onnx.checker.check_model(result, full_check=True)
    error = error_of(runtimes.foveal(result, 1), source)
    assert 0 < error < bound
    assert error_of(as_written(result), source) < bound
    if "dynamic" in options:
        assert kernels(result).count("dynamic 8-bit gemm") >= 3
    assert fv.quantize(source, feeds(8), result, **options).error == pytest.approx(error, rel=0.5)


@pytest.mark.parametrize("opset", [7, 9, 10, 11, 12])
def test_old_opsets_are_restated(opset, tmp_path, result):
    def build(net):
        def op(kind, x, since, **given):
            """Its attributes became inputs in that opset."""
            return net.op(kind, x, *given.values()) if opset >= since else net.op(kind, x, **given)

        x = op("Clip", net.conv("x", 4, 8), 11, min=-1.0, max=2.0)
        x = op("Pad", op("Slice", x, 10, starts=[1], ends=[9], axes=[2]), 11, pads=[0, 0, 1, 0] * 2)
        if opset < 10:
            x = op("Upsample", x, 9, scales=[1.0, 1.0, 2.0, 3.0])
        else:
            x = net.op("Resize", x, *[np.zeros(0)] * (opset > 10), [1.0, 1, 2, 3])
        x = net.op("Split", net.conv(x, 8, 8), axis=1, split=[5, 3], outputs=2)[0]
        x = net.op(
            "Squeeze", net.op("Unsqueeze", op("Dropout", x, 12, ratio=0.5), axes=[1]), axes=[1]
        )
        return net.op("Softmax", net.op("ReduceSum", x, axes=[3], keepdims=0), axis=1), 3

    source = write(tmp_path, build, opset)
    fv.quantize(source, feeds(), result, max_error=1)
    onnx.checker.check_model(result, full_check=True)
    assert onnx.load(result).opset_import[0].version == 13
    assert error_of(as_written(result), source) < 0.15


def test_attention_of_an_old_opset_is_still_one_kernel(tmp_path, result):
    def build(net):
        x = net.dense("x", 12, 16)
        scores = net.op("MatMul", x, net.op("Transpose", x, perm=[0, 1, 3, 2]))
        return net.op("MatMul", net.op("Softmax", scores, axis=3), x), 4

    source = write(tmp_path, build, 11)
    fv.quantize(source, feeds(), result)
    assert any("attention" in layer.op for layer in fv.Model(result).profile(next(feeds(1))))
    assert error_of(runtimes.foveal(result, 1), source) < 0.03


def test_subgraphs_and_external_data_are_kept(tmp_path, result):
    def build(net):
        x = net.conv("x", 4, 8)
        output = [helper.make_tensor_value_info("own", TensorProto.FLOAT, None)]
        branches = {
            key: helper.make_graph([helper.make_node(kind, [x], ["own"])], key, [], output)
            for key, kind in [("then_branch", "Abs"), ("else_branch", "Neg")]
        }
        is_bright = net.op("Greater", net.op("ReduceMax", "x", keepdims=0), 0.0)
        return net.conv(net.op("If", is_bright, **branches), 8, 8), 4

    source = write(tmp_path, build)
    onnx.save(
        onnx.load(source), source, save_as_external_data=True, location="data", size_threshold=100
    )
    with pytest.raises(fv.Error, match="overwrite the float model"):
        fv.quantize(source, feeds(), tmp_path / "data")
    assert fv.quantize(source, feeds(), result).quantized_layers == 2
    assert error_of(as_written(result.read_bytes()), source) < 0.03


def with_one(feed):
    return [*feeds(5), feed]


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        (list(feeds(2)), {}, "too few samples: expected at least 4"),
        (None, {}, "too few samples"),
        (with_one({"x": normal(0, 1, 3, 12, 12)}), {}, r"sample 5: .*\[1, 3, 12, 12\]"),
        (with_one({"x": np.full((1, *MAP), np.nan, "f")}), {}, 'sample 5: the input "x" holds NaN'),
        ([{"x": np.full((1, *MAP), np.inf, "f")}] * 5, {}, "is infinite or NaN"),
        (with_one({}), {}, 'sample 5: the input "x" is missing'),
        (with_one({"z": normal(0, 1)}), {}, 'sample 5: the model has no input "z"'),
        (next(feeds(1)), {}, "expected an iterable of dicts"),
        (None, {"dynamic": True, "max_error": 0.1}, "without samples"),
        (None, {"dynamic": True, "weights": 4}, "not both"),
        (None, {"weights": 3}, "4 or 8 bits"),
        (None, {"max_error": np.nan}, "0 or more"),
    ],
)
def test_bad_requests_are_named(samples, options, message, tmp_path, result):
    with pytest.raises(fv.Error, match=message):
        fv.quantize(write(tmp_path, residual), samples, result, **options)
    assert not result.exists()


def test_bad_files_are_named(tmp_path, result):
    source = write(tmp_path, residual)
    with pytest.warns(UserWarning, match="5 samples are too few"):
        fv.quantize(source, feeds(5), result)
    (tmp_path / "link").symlink_to(source)
    for model, output, message in [
        (result, "twice.onnx", "already quantized"),
        (source, "link", "overwrite the float model"),
        (source, "missing/int8.onnx", "folder does not exist"),
    ]:
        with pytest.raises(fv.Error, match=message):
            fv.quantize(model, feeds(), tmp_path / output)
    with pytest.raises(fv.Error, match="nothing to quantize"):
        fv.quantize(write(tmp_path, lambda net: (net.op("Relu", "x"), 4)), feeds(), result)


def test_progress_can_end_the_work(tmp_path, result):
    def stop_at_the_last_layer(stage, done, total):
        if stage == "Fitting layers" and done == total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fv.quantize(write(tmp_path, residual), feeds(), result, progress=stop_at_the_last_layer)
    assert not result.exists()
