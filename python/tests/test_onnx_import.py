"""What the node tests leave out: old opsets, control flow, functions and external data."""

import pickle

import foveal as fv
import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import helper
from onnx.helper import make_node as node
from support import MODEL_DEVICES, assert_close, normal, one_node, onnx_model, onnx_runtime, seeds

X = normal(1, 2, 4, 6, 5)


def check(model, inputs):
    for device in (*MODEL_DEVICES, "reference"):
        for actual, expected in zip(
            fv.Model(model, device).run(inputs).values(), onnx_runtime(model, inputs), strict=True
        ):
            assert_close(actual, expected)


@pytest.mark.parametrize(
    ("op", "opset", "constants", "attributes"),
    [
        ("Softmax", 11, {}, {}),
        ("LogSoftmax", 9, {}, {"axis": 2}),
        ("Hardmax", 11, {}, {"axis": 2}),
        ("Clip", 7, {}, {"min": -0.5}),
        ("Pad", 7, {}, {"pads": [0, 0, 1, -1, 0, 0, 2, 1], "value": 3.0}),
        ("Pad", 13, {"pads": [0, 0, -2, 2, 0, 0, 2, -1]}, {"mode": "reflect"}),
        ("Slice", 9, {}, {"starts": [1, -3], "ends": [100, -1], "axes": [1, 3]}),
        ("Unsqueeze", 11, {}, {"axes": [-1, 0]}),
        ("ReduceSum", 11, {}, {"axes": [1, 3], "keepdims": 0}),
        ("Upsample", 7, {}, {"scales": [1.0, 1.0, 2.0, 1.5], "mode": "linear"}),
        ("Upsample", 9, {"scales": np.float32([1, 1, 3, 2])}, {}),
        ("Resize", 10, {"scales": np.float32([1, 1, 2, 3])}, {}),
        ("Resize", 10, {"scales": np.float32([1, 1, 0.6, 0.7])}, {}),
        ("Resize", 10, {"scales": np.float32([1, 1, 0.5, 1.7])}, {"mode": "linear"}),
        (
            "Resize",
            11,
            {"roi": np.float32([]), "scales": np.float32([]), "sizes": [2, 4, 9, 7]},
            {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"},
        ),
        ("PRelu", 7, {"slope": normal(2, 4, 1, 1)}, {}),
        ("LRN", 7, {}, {"size": 3, "alpha": 0.3}),
        ("GlobalLpPool", 7, {}, {"p": 3}),
        ("DepthToSpace", 11, {}, {"blocksize": 2, "mode": "CRD"}),
        ("Einsum", 12, {"w": normal(3, 5, 4, 3)}, {"equation": "b c h w, w c k -> k b h"}),
    ],
)
def test_operators_match_onnx_runtime(op, opset, constants, attributes):
    check(one_node(op, {"x": X}, constants, opset, **attributes), {"x": X})


B, C = normal(2, 5, 3), normal(3, 3)


@pytest.mark.parametrize(
    ("op", "x", "constants", "attributes", "expected"),
    [
        ("Gemm", X, {"b": B, "c": C}, {}, X @ B + C),
        ("Gemm", X.swapaxes(2, 3), {"b": B, "c": C}, {"transA": 1}, X @ B + C),
        ("Gemm", X[0, 0, 0], {"b": B.T, "c": C}, {"transA": 1, "transB": 1}, X[0, 0, 0] @ B + C),
        (
            "MeanVarianceNormalization",
            X,
            {},
            {"axes": [0, 1, 2, 3], "epsilon": 0.5},
            (X - X.mean()) / (X.std() + 0.5),
        ),
        ("GatherND", X, {"at": np.int32([[1, -1]])}, {}, X[[1], [-1]]),
    ],
)
def test_what_opset_29_adds(op, x, constants, attributes, expected):
    model = one_node(op, {"x": x}, constants, 29, **attributes)
    for device in (*MODEL_DEVICES, "reference"):
        assert_close(fv.Model(model, device).run({"x": x})["y"], expected)


@given(
    seeds,
    st.sampled_from(["Conv", "ConvTranspose", "MaxPool", "AveragePool"]),
    st.sampled_from(["SAME_UPPER", "SAME_LOWER", "VALID"]),
    st.integers(2, 4),
    st.integers(1, 2),
)
def test_automatic_padding_matches_onnx_runtime(seed, op, auto_pad, size, stride):
    weights = {"w": normal(seed, 4, 4, size, size)} if "Conv" in op else {}
    check(
        one_node(
            op,
            {"x": X},
            weights,
            auto_pad=auto_pad,
            kernel_shape=[size, size],
            strides=[stride, stride],
        ),
        {"x": X},
    )


def branch(*nodes):
    return helper.make_graph(
        nodes, "branch", [], [helper.make_empty_tensor_value_info(nodes[-1].output[0])]
    )


def test_if_follows_the_data_from_run_to_run():
    inner = node(
        "If",
        ["flag"],
        ["inner"],
        then_branch=branch(node("Neg", ["e"], ["a"])),
        else_branch=branch(node("Concat", ["e", "x"], ["b"], axis=0)),
    )
    nodes = [
        node("Exp", ["x"], ["e"]),
        node("ReduceSum", ["x"], ["sum"], keepdims=0),
        node("Greater", ["sum", "zero"], ["positive"]),
        node(
            "If",
            ["positive"],
            ["chosen"],
            then_branch=branch(inner),
            else_branch=branch(node("Identity", ["x"], ["c"])),
        ),
        node("Mul", ["chosen", "sum"], ["y"]),
    ]
    content = onnx_model(
        nodes, {"x": X, "flag": np.array(True)}, constants={"zero": np.float32(0)}
    ).SerializeToString()
    model = fv.Model(content)
    for sign, flag in [(1, True), (-1, True), (1, False), (1, True), (-1, False)]:
        inputs = {"x": sign * np.abs(X), "flag": np.array(flag)}
        assert_close(model.run(inputs)["y"], onnx_runtime(content, inputs)[0])


def test_shapes_may_come_from_the_data():
    nodes = [
        node("Shape", ["x"], ["shape"]),
        node("Add", ["rows", "one"], ["more"]),
        node("Concat", ["more", "rest"], ["wanted"], axis=0),
        node("Reshape", ["x", "wanted"], ["flat"]),
        node("Softmax", ["flat"], ["soft"]),
        node("Reshape", ["soft", "shape"], ["y"]),
    ]
    model = fv.Model(
        onnx_model(
            nodes, {"x": X, "rows": np.array([0])}, constants={"one": [1], "rest": [-1]}
        ).SerializeToString()
    )
    for rows in (1, 3, 1, 7):
        assert_close(
            model.run({"x": X, "rows": [rows]})["y"],
            fv.softmax(X.reshape(rows + 1, -1)).reshape(X.shape),
        )


def test_functions_are_inlined_with_their_attributes():
    body = node("LeakyRelu", ["a"], ["b"])
    body.attribute.append(
        onnx.AttributeProto(name="alpha", ref_attr_name="slope", type=onnx.AttributeProto.FLOAT)
    )
    function = helper.make_function(
        "local", "Leaky", ["a"], ["b"], [body], [helper.make_opsetid("", 19)], ["slope"]
    )
    nodes = [
        node("Leaky", ["x"], ["t"], domain="local", slope=0.5),
        node("Leaky", ["t"], ["y"], domain="local", slope=3.0),
    ]
    model = onnx_model(nodes, {"x": X}, functions=[function]).SerializeToString()
    assert_close(fv.Model(model).run({"x": X})["y"], np.where(X < 0, 1.5 * X, X))


def test_all_unsupported_operators_are_listed_at_load():
    hidden = branch(node("StringSplit", ["x"], ["d"]))
    nodes = [
        node("Magic", ["x"], ["m"], domain="com.example"),
        node("If", ["m"], ["y"], then_branch=hidden, else_branch=hidden),
    ]
    with pytest.raises(
        fv.Error, match=r"unsupported operators: StringSplit, com\.example\.Magic"
    ) as raised:
        fv.Model(onnx_model(nodes, {"x": X}).SerializeToString())
    assert raised.value.kind == "unsupported"


@pytest.fixture
def external(tmp_path):
    path = tmp_path / "folder" / "model.onnx"
    path.parent.mkdir()
    model = onnx_model(
        [node("Sum", ["x", "a", "b"], ["y"])], {"x": X}, constants={"a": 2 * X, "b": 4 * X}
    )
    onnx.save(model, path, save_as_external_data=True, location="weights.bin", size_threshold=0)
    return path


def test_external_data_is_read(external):
    model = fv.Model(external)
    assert_close(model.run({"x": X})["y"], 7 * X)
    assert_close(pickle.loads(pickle.dumps(model)).run({"x": X})["y"], 7 * X)
    external.with_name("weights.bin").write_bytes(b"short")
    with pytest.raises(fv.Error, match="takes 960 bytes, but has 5"):
        fv.Model(external)


@pytest.mark.parametrize(
    "location", ["../outside.bin", "sub/../../outside.bin", "link.bin", "{}/outside.bin"]
)
def test_external_data_must_be_inside_the_folder(external, tmp_path, location):
    external.with_name("weights.bin").rename(tmp_path / "outside.bin")
    external.with_name("link.bin").symlink_to(tmp_path / "outside.bin")
    model = onnx.load(external, load_external_data=False)
    for tensor in model.graph.initializer:
        tensor.external_data[0].value = location.format(tmp_path)
    external.write_bytes(model.SerializeToString())
    with pytest.raises(fv.Error, match="not inside the model's folder"):
        fv.Model(external)


def test_a_pickle_never_holds_other_external_data(external):
    graph = fv.Graph()
    graph.output("y", graph.add_model(external, [graph.input("x", X.shape)])["y"])
    models = [fv.Model(external), fv.Model(graph)]
    pickles = [pickle.dumps(model) for model in models]
    weights = external.with_name("weights.bin")
    weights.write_bytes(bytes(weights.stat().st_size))
    for model, stored in zip(models, pickles, strict=True):
        with pytest.raises(fv.Error, match=r"weights\.bin.* has changed"):
            pickle.dumps(model)
        with pytest.raises(fv.Error, match=r"weights\.bin.* has changed"):
            pickle.loads(stored)


def test_a_model_and_its_data_may_both_link_into_one_folder(external, tmp_path):
    """As the Hugging Face cache stores them."""
    (tmp_path / "blobs").mkdir()
    for number, file in enumerate([external, external.with_name("weights.bin")]):
        file.rename(tmp_path / "blobs" / str(number))
        file.symlink_to(f"../blobs/{number}")
    assert_close(fv.Model(external).run({"x": X})["y"], 7 * X)
    (tmp_path / "blobs" / "1").rename(tmp_path / "elsewhere")
    (tmp_path / "blobs" / "1").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(fv.Error, match="not inside the model's folder"):
        fv.Model(external)
