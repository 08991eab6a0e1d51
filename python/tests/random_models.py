"""Seeded ONNX graphs of many nodes, whose values are shared, viewed, quantized and looped over."""

import itertools
from typing import NamedTuple

import numpy as np
from onnx import TensorProto, helper, numpy_helper

KINDS = ["float", "half", "quantized"]
UNARY = ["Relu", "Sigmoid", "Tanh", "Neg", "Abs", "HardSwish", "LeakyRelu", "Identity", "Erf"]


class Value(NamedTuple):
    """A size is a number, or a word that stands for one which changes from run to run."""

    name: str
    shape: tuple


class Builder:
    def __init__(self, seed, kind):
        self.random, self.kind = np.random.default_rng(seed), kind
        self.dtype = np.dtype(np.float16 if kind == "half" else np.float32)
        self.element = helper.np_dtype_to_tensor_dtype(self.dtype)
        self.names = (f"v{number}" for number in itertools.count())
        self.nodes, self.constants, self.values, self.depth = [], [], [], 0

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def constant(self, values, dtype=None):
        array = np.asarray(values, dtype)
        array = array.astype(self.dtype) if array.dtype == np.float64 else array
        self.constants.append(numpy_helper.from_array(array, next(self.names)))
        return self.constants[-1].name

    def weights(self, *shape, fan_in=1):
        return self.constant(self.random.standard_normal(shape) / fan_in**0.5)

    def node(self, op, *inputs, **attributes):
        """Inputs are values, names, or lists of integers."""
        names = [
            x.name if isinstance(x, Value) else x if isinstance(x, str) else self.constant(x)
            for x in inputs
        ]
        self.nodes.append(helper.make_node(op, names, [next(self.names)], **attributes))
        return self.nodes[-1].output[0]

    def twin(self, x):
        return self.pick([value for value in self.values if value.shape == x.shape])

    def fixed_axis(self, x):
        axes = [axis for axis, size in enumerate(x.shape) if isinstance(size, int)]
        return self.pick(axes) if axes else None

    @staticmethod
    def resized(x, axis, change, word):
        size = x.shape[axis]
        size = change(size) if isinstance(size, int) else f"{word}({size})"
        return (*x.shape[:axis], size, *x.shape[axis + 1 :])

    # Steps that keep the shape.

    def unary(self, x):
        if self.random.random() < 0.2:
            return Value(self.node("Clip", x, self.constant(-0.5), self.constant(1.5)), x.shape)
        return Value(self.node(self.pick(UNARY), x), x.shape)

    def binary(self, x):
        sides = [
            size if isinstance(size, int) and self.random.random() < 0.4 else 1 for size in x.shape
        ]
        other = self.pick([self.twin(x), self.twin(x), self.weights(*sides[self.pick([0, 1]) :])])
        op = self.pick(["Add", "Add", "Sub", "Mul", "Max", "Min"])
        # A product of products would grow without bounds.
        other = self.node("Tanh", other) if op == "Mul" and isinstance(other, Value) else other
        return Value(self.node(op, *[x, other][:: self.pick([1, -1])]), x.shape)

    def softmax(self, x):
        return Value(self.node("Softmax", x, axis=self.pick(range(4))), x.shape)

    def gate(self, x):
        mean = self.node(self.pick(["ReduceMean", "ReduceMax"]), x, self.pick([[2, 3], [1], [-1]]))
        return Value(self.node("Mul", x, self.node("Sigmoid", mean)), x.shape)

    def flat(self, x):
        rows = self.node("Reshape", x, self.pick([[0, -1], [0, 0, -1], [-1]]))
        changed = self.node(self.pick(UNARY), rows)
        return Value(self.node("Reshape", changed, self.node("Shape", x)), x.shape)

    def scope(self, inputs, build):
        """A subgraph that may read all values so far. `build` returns its outputs' names."""
        outer = self.nodes, self.values
        self.nodes, self.values, self.depth = [], list(self.values), self.depth + 1
        outputs = [helper.make_empty_tensor_value_info(name) for name in build()]
        graph = helper.make_graph(self.nodes, "scope", inputs, outputs)
        (self.nodes, self.values), self.depth = outer, self.depth - 1
        return graph

    def alike(self, x):
        self.values.append(x)
        for _ in range(self.random.integers(1, 4)):
            x = self.step(x, KEEPING + CONTROL * (self.depth < 2))
        return x.name

    def branch(self, x):
        sides = [self.scope([], lambda: [self.alike(self.twin(x))]) for _ in range(2)]
        return Value(self.node("If", "flag", then_branch=sides[0], else_branch=sides[1]), x.shape)

    def loop(self, x):
        trip, going, state = itertools.islice(self.names, 3)
        inputs = [
            helper.make_tensor_value_info(trip, TensorProto.INT64, []),
            helper.make_tensor_value_info(going, TensorProto.BOOL, []),
            helper.make_tensor_value_info(state, self.element, None),
        ]
        body = self.scope(
            inputs, lambda: [self.node("Identity", going), self.alike(Value(state, x.shape))]
        )
        trips = self.pick(["trips", self.constant(2)])
        return Value(self.node("Loop", trips, self.constant(True), x, body=body), x.shape)

    # Steps that change it. They return None where they do not fit.

    def convolution(self, x):
        channels, side, stride = x.shape[1], self.pick([1, 3, 3, 5]), self.pick([1, 1, 2])
        if not isinstance(channels, int):
            return None
        groups = self.pick([1, 1, channels])
        filters = self.pick([3, 8, 20]) if groups == 1 else channels
        depth = channels // groups
        kernel = self.weights(filters, depth, side, side, fan_in=depth * side * side)
        window = {"pads": [side // 2] * 4, "strides": [stride, 1], "group": groups}
        shape = self.resized(x, 2, lambda size: -(-size // 2), "half") if stride > 1 else x.shape
        name = self.node("Conv", x, kernel, self.weights(filters), **window)
        return Value(name, (shape[0], filters, *shape[2:]))

    def pooling(self, x):
        op = self.pick(["MaxPool", "AveragePool"])
        name = self.node(op, x, kernel_shape=[3, 3], pads=[1] * 4, strides=[1, 2])
        return Value(name, self.resized(x, 3, lambda size: -(-size // 2), "half"))

    def product(self, x):
        depth, columns = x.shape[-1], self.pick([1, 5, 16])
        if not isinstance(depth, int):
            return None
        name = self.node("MatMul", x, self.weights(depth, columns, fan_in=depth))
        return Value(name, (*x.shape[:-1], columns))

    def transpose(self, x):
        order = self.pick([[0, 2, 3, 1], [0, 3, 1, 2], [0, 1, 3, 2], [1, 0, 2, 3]])
        return Value(self.node("Transpose", x, perm=order), tuple(x.shape[axis] for axis in order))

    def every_other(self, x):
        axis, (start, step) = self.pick(range(4)), self.pick([(0, 2), (-1, -2)])
        name = self.node("Slice", x, [start], [step * 10**6], [axis], [step])
        return Value(name, self.resized(x, axis, lambda size: -(-size // 2), "half"))

    def join(self, x):
        axis = self.pick(range(4))
        name = self.node("Concat", x, self.twin(x), axis=axis)
        return Value(name, self.resized(x, axis, lambda size: 2 * size, "twice"))

    def pad(self, x):
        axis, mode = self.pick(range(4)), self.pick(["constant", "edge"])
        name = self.node("Pad", x, [1, 1], "", [axis], mode=mode)
        return Value(name, self.resized(x, axis, lambda size: size + 2, "padded"))

    def gather(self, x):
        if (axis := self.fixed_axis(x)) is None:
            return None
        name = self.node("Gather", x, self.random.integers(-1, x.shape[axis], 3), axis=axis)
        return Value(name, self.resized(x, axis, lambda _: 3, ""))

    def repeat(self, x):
        if 1 not in x.shape:
            return None
        axis = x.shape.index(1)
        name = self.node("Expand", x, [3 if other == axis else 1 for other in range(4)])
        return Value(name, self.resized(x, axis, lambda _: 3, ""))

    def requantized(self, x):
        # No two scales are in a simple ratio, which would put many results exactly between steps.
        scale = self.constant(self.random.uniform(0.02, 0.04))
        zero = self.pick([self.constant(120, np.uint8), self.constant(-3, np.int8)])
        stored = self.node("QuantizeLinear", x, scale, zero)
        return Value(self.node("DequantizeLinear", stored, scale, zero), x.shape)

    def step(self, x, steps):
        while (y := self.pick(steps)(self, x)) is None:
            pass
        if self.kind == "quantized" and self.random.random() < 0.7:
            y = self.requantized(y)
        self.values.append(y)
        return y


KEEPING = [Builder.unary, Builder.binary] * 3 + [Builder.softmax, Builder.gate, Builder.flat]
CONTROL = [Builder.branch, Builder.loop]
LAYERS = [Builder.convolution] * 4 + [Builder.pooling, Builder.product]
VIEWS = [Builder.transpose, Builder.every_other, Builder.join] * 2
VIEWS += [Builder.pad, Builder.gather, Builder.repeat]


def random_model(seed, kind):
    """Returns a model, and inputs for several runs."""
    builder = Builder(seed, kind)
    pick, random = builder.pick, builder.random
    shape = (pick([1, 2, "n"]), pick([1, 3, 8, 17]), pick([7, 12, "h"]), pick([6, 19, "w"]))
    builder.values = [Value("a", shape), Value("b", shape)]
    for _ in range(random.integers(3, 14)):
        source = pick([builder.values[-1], builder.values[-1], pick(builder.values)])
        builder.step(source, KEEPING + CONTROL + LAYERS + VIEWS)
    outputs = dict.fromkeys(
        [builder.values[-1].name, *(pick(builder.values[2:]).name for _ in "12")]
    )
    inputs = [
        *(helper.make_tensor_value_info(name, builder.element, shape) for name in "ab"),
        helper.make_tensor_value_info("flag", TensorProto.BOOL, []),
        helper.make_tensor_value_info("trips", TensorProto.INT64, []),
    ]
    ports = [helper.make_tensor_value_info(name, builder.element, None) for name in outputs]
    graph = helper.make_graph(builder.nodes, "random", inputs, ports, builder.constants)
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 19)])

    def feed(number):
        sizes = {
            "n": random.integers(1, 4),
            "h": random.integers(1, 20),
            "w": random.integers(1, 20),
        }
        given = [sizes.get(size, size) for size in shape]
        arrays = {name: random.standard_normal(given).astype(builder.dtype) for name in "ab"}
        return arrays | {"flag": np.array(number % 2 == 0), "trips": np.array(random.integers(4))}

    feeds = [feed(number) for number in range(3)]
    return model.SerializeToString(), [*feeds, feeds[0]]
