"""TFLite's variables, recurrent layers, subgraphs and signatures, against LiteRT."""

import itertools
import pickle

import foveal as fv
import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from peers import runtimes
from peers.streaming_suite import chunks, stream_of
from support import MODEL_DEVICES, assert_close, normal
from tflite_files import File, Slot, Subgraph, constant, one_operator, result, variable

PLAIN = {"experimental_op_resolver_type": OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES}
TANH, RELU = 4, 1
BATCH, STEPS, INPUTS, UNITS = 2, 4, 5, 19


def check_stream(content, feeds, share=1e-5, steps=0):
    """Floats agree within a share, and integers within so many steps."""
    theirs = runtimes.litert(content, 1, **PLAIN)
    ours = [stream_of(fv.Model(content, device)) for device in MODEL_DEVICES]
    for inputs in feeds:
        expected = theirs(inputs)
        for stream in ours:
            for actual, wanted in zip(stream(inputs), expected, strict=True):
                assert (actual.dtype, actual.shape) == (wanted.dtype, wanted.shape)
                if wanted.dtype.kind == "f":
                    assert_close(actual, wanted, share)
                else:
                    assert np.abs(actual.astype(int) - wanted).max() <= steps


def check_layer(name, inputs, options, outputs=None, share=1e-5, steps=0, **fields):
    content, given = one_operator(name, inputs, outputs or [result()], options, **fields)
    feeds = [{name: np.roll(x, run) for name, x in given.items()} for run in range(6)]
    check_stream(content, feeds, share, steps)


SEEDS = itertools.count()


def floats(*shape):
    return constant(normal(next(SEEDS), *shape) / 3)


def integers(dtype, scale, *shape, most=127):
    values = np.random.default_rng(next(SEEDS)).integers(-most, most, shape)
    return constant(values.astype(dtype), scale)


def hybrid(*shape):
    return integers(np.int8, 0.003, *shape)


def lstm_weights(matrix=floats, width=UNITS, cifg=False, peepholes=False, bias=floats):
    """The 17 inputs of one direction."""

    def gates(make, count, *shape):
        return [None if cifg else make(*shape), *(make(*shape) for _ in range(count - 1))]

    return [
        *gates(matrix, 4, UNITS, INPUTS),
        *gates(matrix, 4, UNITS, width),
        *(gates(matrix, 3, UNITS) if peepholes else [None] * 3),
        *gates(bias, 4, UNITS),
        *([matrix(width, UNITS), bias(width)] if width != UNITS else [None] * 2),
    ]


def lstm_states(width=UNITS):
    return [variable((BATCH, width)), variable((BATCH, UNITS))]


def sequence(time_major, seed=1, inputs=INPUTS):
    return normal(seed, *((STEPS, BATCH) if time_major else (BATCH, STEPS)), inputs)


@pytest.mark.parametrize(
    ("form", "fields"),
    [
        ({}, {}),
        ({}, {"timeMajor": True, "cellClip": 0.4}),
        ({"cifg": True, "peepholes": True}, {}),
        ({"peepholes": True, "width": 3}, {"projClip": 0.3}),
        ({"matrix": hybrid, "peepholes": True}, {"asymmetricQuantizeInputs": True}),
    ],
)
@pytest.mark.parametrize("normalised", [False, True])
def test_sequence_lstm(form, fields, normalised):
    scales = [
        floats(UNITS) if normalised and not (i == 0 and "cifg" in form) else None for i in range(4)
    ]
    x = sequence(fields.get("timeMajor"))
    check_layer(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        [x, *lstm_weights(**form), *lstm_states(form.get("width", UNITS)), *scales],
        "UnidirectionalSequenceLSTM",
        # LiteRT quantizes a hybrid layer's floats to 8 bits, and Foveal does not.
        share=0.02 if "matrix" in form else 1e-5,
        fusedActivationFunction=TANH,
        **fields,
    )


def test_lstm_with_diagonal_recurrence():
    weights = lstm_weights()
    weights[4:8] = [floats(UNITS) for _ in range(4)]
    inputs = [sequence(False), *weights, *lstm_states(), *[None] * 4]
    fields = {"fusedActivationFunction": TANH, "diagonalRecurrentTensors": True}
    check_layer("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, "UnidirectionalSequenceLSTM", **fields)


@pytest.mark.parametrize("cifg", [False, True])
def test_sequence_lstm_in_integers(cifg):
    x = Slot(integers(np.int8, None, BATCH, STEPS, INPUTS).values, 0.02, 3)
    weights = lstm_weights(
        hybrid, cifg=cifg, bias=lambda *shape: integers(np.int32, 0.02 * 0.003, *shape, most=5000)
    )
    states = [
        variable((BATCH, UNITS), np.int8, 1 / 128, -5),
        variable((BATCH, UNITS), np.int16, 2**-12),
    ]
    check_layer(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        [x, *weights, *states, *[None] * 4],
        "UnidirectionalSequenceLSTM",
        [result(np.int8, 1 / 128, -5)],
        steps=1,
        intermediates=[*[result()] * 4, result(np.int8, 1 / 128, -5)],
        fusedActivationFunction=TANH,
    )


def test_single_steps():
    x = normal(1, BATCH, INPUTS)
    check_layer("LSTM", [x, *lstm_weights(), *lstm_states()], "LSTM", fusedActivationFunction=TANH)
    check_layer("RNN", [x, *rnn_inputs()], "RNN", fusedActivationFunction=RELU)


def rnn_inputs(matrix=floats):
    return [matrix(UNITS, INPUTS), matrix(UNITS, UNITS), floats(UNITS), variable((BATCH, UNITS))]


@pytest.mark.parametrize(
    ("time_major", "matrix", "share"), [(False, floats, 1e-5), (True, hybrid, 0.03)]
)
def test_sequence_rnn(time_major, matrix, share):
    inputs = [sequence(time_major), *rnn_inputs(matrix)]
    fields = {"timeMajor": time_major, "fusedActivationFunction": TANH}
    check_layer("UNIDIRECTIONAL_SEQUENCE_RNN", inputs, "SequenceRNN", share=share, **fields)


@pytest.mark.parametrize("auxiliary", ["none", "joined", "backwards"])
# LiteRT gives garbage, and often NaN, where a batch that comes first is also merged.
@pytest.mark.parametrize(("time_major", "merges"), [(False, False), (True, True)])
def test_both_directions(auxiliary, time_major, merges):
    x, other = sequence(time_major), None if auxiliary == "none" else sequence(time_major, 2)
    more = [floats(UNITS, INPUTS) if auxiliary == "joined" else None for _ in range(8)]
    outputs = [result()] * (1 if merges else 2)
    fields = {"timeMajor": time_major, "mergeOutputs": merges, "fusedActivationFunction": TANH}
    inputs = [x, *lstm_weights(), *lstm_weights(), *lstm_states(), *lstm_states(), other, *more]
    check_layer(
        "BIDIRECTIONAL_SEQUENCE_LSTM", inputs, "BidirectionalSequenceLSTM", outputs, **fields
    )
    inputs = [x, *rnn_inputs(), *rnn_inputs(), other, *more[:2]]
    check_layer("BIDIRECTIONAL_SEQUENCE_RNN", inputs, "BidirectionalSequenceRNN", outputs, **fields)


@pytest.mark.parametrize(("rank", "units", "memory"), [(1, 37, 4), (3, 5, 3), (2, 16, 1)])
def test_svdf(rank, units, memory):
    filters, fields = rank * units, {"rank": rank, "fusedActivationFunction": RELU}
    for matrix, share in [(floats, 1e-5), (hybrid, 0.02)]:
        weights = [matrix(filters, INPUTS), matrix(filters, memory), floats(units)]
        inputs = [normal(1, BATCH, INPUTS), *weights, variable((BATCH, filters * memory))]
        check_layer("SVDF", inputs, "SVDF", share=share, **fields)
    inputs = [
        Slot(integers(np.int8, None, BATCH, INPUTS).values, 0.02, -9),
        hybrid(filters, INPUTS),
        integers(np.int16, 0.0011, filters, memory, most=500),
        integers(np.int32, 0.0011 * 0.0007, units, most=99999),
        variable((BATCH, filters * memory), np.int16, 0.0007),
    ]
    check_layer("SVDF", inputs, "SVDF", [result(np.int8, 0.013, -100)], **fields)


VECTOR = np.zeros(3, np.float32)
COUNT = np.zeros((), np.int32)


def add_to_total(graph, handle, x):
    total = graph.add("ADD", [graph.add("READ_VARIABLE", [handle], [VECTOR]), x], [VECTOR], "Add")
    graph.add("ASSIGN_VARIABLE", [handle, total], [])
    return total


def with_total(*graphs):
    """Each begins by calling what sets the variable "total", which it computes."""
    start = Subgraph(graphs[0].file)
    first = start.add("NEG", [constant(np.float32([1, 2, 3]))], [VECTOR])
    start.add("ASSIGN_VARIABLE", [start.handle("total"), first], [])
    for graph in graphs:
        graph.add("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=start.index)


def accumulator():
    """Its signatures add to a total, and show twice that."""
    file = File()
    adding, showing = Subgraph(file), Subgraph(file)
    with_total(adding, showing)
    adding.returns(add_to_total(adding, adding.handle("total"), adding.input(VECTOR)))
    total = showing.add("READ_VARIABLE", [showing.handle("total")], [VECTOR])
    showing.returns(showing.add("ADD", [total, total], [VECTOR], "Add"))
    adding.sign("add")
    showing.sign("show")
    return file.content()


def test_signatures_share_their_variables(model_device):
    content = accumulator()
    theirs = Interpreter(model_content=content, **PLAIN)
    adding, showing = (fv.Model(content, model_device, name) for name in ("add", "show"))
    assert (showing.signatures, showing.signature) == (["add", "show"], "show")
    assert fv.Model(content).signature == "add"
    showing = pickle.loads(pickle.dumps(showing))
    state = showing.new_state()
    for seed in range(3):
        x = normal(seed, 3)
        for model, inputs in [(showing, {}), (adding, {"x0": x})]:
            expected = theirs.get_signature_runner(model.signature)(**inputs)["y0"]
            assert_close(model.run(inputs, state=state)["y0"], expected)
    with pytest.raises(fv.Error, match='no signature "train"; it has add, show'):
        fv.Model(content, signature="train")
    with pytest.raises(fv.Error, match="another model's"):
        fv.Model(content + bytes(8)).run({"x0": x}, state=state)


def test_a_stateful_model_needs_a_state(model_device, tmp_path):
    model, ones = fv.Model(accumulator(), model_device), {"x0": np.ones(3, np.float32)}
    assert model.is_stateful
    assert (len(model.inputs), len(model.outputs)) == (1, 1)
    with pytest.raises(fv.Error, match=r"stateful.*needs a State.*new_state\(\)"):
        model.run(ones)
    first, second, out = model.new_state(), model.new_state(), VECTOR.copy()
    model.run(ones, state=first)["y0"][:] = 99
    model.run(ones, out={"y0": out}, state=first)
    out[:] = 99
    with pytest.raises(fv.Error, match="expected f32"):
        model.run({"x0": np.ones(4, np.float32)}, state=first)
    assert model.run(ones, ["y0"], state=first)["y0"].tolist() == [2, 1, 0]
    assert model.run(ones, state=second)["y0"].tolist() == [0, -1, -2]
    first.reset()
    assert model.run(ones, state=first)["y0"].tolist() == [0, -1, -2]
    assert model.profile(ones)
    (tmp_path / "sum.tflite").write_bytes(accumulator())
    graph = fv.Graph()
    with pytest.raises(fv.Error, match="has variables"):
        graph.add_model(tmp_path / "sum.tflite", [graph.input("x", [3])])


def test_a_variable_that_never_changes_is_a_weight():
    main = Subgraph(File())
    with_total(main)
    total = main.add("READ_VARIABLE", [main.handle("total")], [VECTOR])
    main.returns(main.add("MUL", [main.input(VECTOR), total], [VECTOR], "Mul"))
    model = fv.Model(main.file.content())
    assert not model.is_stateful
    (y,) = model.run({model.inputs[0].name: np.float32([2, 2, 2])}).values()
    assert y.tolist() == [-2, -4, -6]


def test_a_variable_may_grow():
    main = Subgraph(File())
    with_total(main)
    handle = main.handle("total")
    parts = [main.add("READ_VARIABLE", [handle], [VECTOR]), main.input(VECTOR)]
    joined = main.add("CONCATENATION", parts, [VECTOR], "Concatenation")
    main.add("ASSIGN_VARIABLE", [handle, joined], [])
    main.returns(joined)
    for tensor in (parts[0], joined):
        main.table.tensors[tensor].shapeSignature = [-1]
    stream = stream_of(fv.Model(main.file.content()))
    for run in range(3):
        (y,) = stream({f"t{parts[1]}": VECTOR + run})
    assert y.tolist() == [-1, -2, -3, 0, 0, 0, 1, 1, 1, 2, 2, 2]


def add_while(main, count, x, step):
    """Repeats `step(body, x)` so many times."""
    test, body = Subgraph(main.file), Subgraph(main.file)
    left, _ = test.input(COUNT), test.input(VECTOR)
    test.returns(test.add("GREATER", [left, constant(0)], [result(bool)]))
    left = body.add("SUB", [body.input(COUNT), constant(1)], [COUNT], "Sub")
    body.returns(left, step(body, body.input(VECTOR)))
    indices = {"condSubgraphIndex": test.index, "bodySubgraphIndex": body.index}
    return main.add("WHILE", [count, x], [COUNT, VECTOR], "While", **indices)[1]


def add_if(graph, x):
    """Adds x to the total if its sum is positive, and otherwise leaves that alone."""
    then, other = Subgraph(graph.file), Subgraph(graph.file)
    then.returns(
        then.add("SIN", [add_to_total(then, then.handle("total"), then.input(VECTOR))], [VECTOR])
    )
    other.returns(other.add("COS", [other.input(VECTOR)], [VECTOR]))
    total = graph.add("SUM", [x, constant([0])], [result()], "Reducer")
    condition = graph.add("GREATER", [total, constant(np.zeros((), np.float32))], [result(bool)])
    indices = {"thenSubgraphIndex": then.index, "elseSubgraphIndex": other.index}
    return graph.add("IF", [condition, x], [VECTOR], "If", **indices)


def test_variables_pass_through_branches_and_loops():
    main = Subgraph(File())
    count, x = main.input(COUNT), main.input(VECTOR)
    with_total(main)
    y = add_while(main, count, add_if(main, x), add_if)
    main.returns(y, main.add("READ_VARIABLE", [main.handle("total")], [VECTOR]))
    feeds = [{"t0": np.array(run % 4, np.int32), "t1": normal(run, 3)} for run in range(12)]
    check_stream(main.file.content(), feeds, 1e-4)


def test_each_trip_draws_new_numbers(model_device):
    def step(body, x):
        noise = body.add("RANDOM_UNIFORM", [constant([3])], [VECTOR], "Random")
        return body.add("SUB", [noise, x], [VECTOR], "Sub")

    main = Subgraph(File())
    main.returns(add_while(main, main.input(COUNT), main.input(VECTOR), step))
    model = fv.Model(main.file.content(), model_device)
    (y,) = model.run({"t0": np.array(2, np.int32), "t1": VECTOR}, seed=1).values()
    assert np.all((y != 0) & (np.abs(y) < 1))


def composite(recursive):
    file = File()
    main, inner = Subgraph(file), Subgraph(file)
    inner.returns(inner.add("EXP", [inner.input(VECTOR)], [VECTOR]))
    fields = {"name": "exp", "decompositionSubgraphIndex": 0 if recursive else 1}
    x = main.input(VECTOR)
    for _ in range(2):
        x = main.add("STABLEHLO_COMPOSITE", [x], [VECTOR], "StableHLOComposite", **fields)
    main.returns(x)
    return file.content()


def test_composites_go_in_line():
    (y,) = fv.Model(composite(False)).run({"t0": VECTOR}).values()
    assert_close(y, np.full(3, np.e))
    with pytest.raises(fv.Error, match="nest more than"):
        fv.Model(composite(True))


@pytest.mark.parametrize(
    ("file", "tolerance"),
    [
        ("micro_wake_word/okay_nabu", 0),
        ("tflite_micro/keyword_scrambled", 0),
        ("tflite_micro/trained_lstm", 1e-5),
        ("tflite_micro/trained_lstm_int8", 2),
    ],
)
def test_published_streams(data, model_device, file, tolerance):
    path = data / f"{file}.tflite"
    model = fv.Model(path, model_device)
    ours, theirs = stream_of(model), runtimes.litert(path, 1)
    results = np.float64([(ours(x), theirs(x)) for x in itertools.islice(chunks(model), 100)])
    assert np.abs(results[:, 0] - results[:, 1]).max() <= tolerance
    # With its scrambled weights, one model gives the same for every input.
    assert len(np.unique(results[:, 1])) > 2 or "scrambled" in file


def test_dtln_over_a_stream(data, model_device):
    path = data / "dtln" / "model_quant_1.tflite"
    model, theirs = fv.Model(path, model_device), runtimes.litert(path, 1)
    spectrum, memory = (port.name for port in model.inputs)
    state = model.new_state({model.outputs[1].name: memory})
    their_memory = np.zeros(model.inputs[1].shape, np.float32)
    for inputs in itertools.islice(chunks(model), 100):
        expected, their_memory = theirs(inputs | {memory: their_memory})
        mask, _ = model.run({spectrum: inputs[spectrum]}, state=state).values()
        # LiteRT's own kernels differ from its default ones by 0.03 in one chunk.
        assert_close(mask, expected, 0.03)


def test_selfie_segmentation(data, model_device):
    path = data / "selfie_segmentation" / "selfie_segmentation.tflite"
    model = fv.Model(path, model_device)
    picture = fv.read_image(data / "photos" / "astronaut.png")[None, ::2, ::2] / np.float32(255)
    inputs = {model.inputs[0].name: picture}
    (mask,) = model.run(inputs).values()
    assert 0.1 < mask.mean() < 0.9
    assert_close(mask, runtimes.litert(path, 1)(inputs)[0], 1e-4)
