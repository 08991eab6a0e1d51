"""Binds the shared library from its header alone, as another language would, and uses it.

python3 through_ctypes.py LIBRARY HEADER
"""

import ctypes
import math
import re
import sys
from ctypes import byref, c_char_p, c_float, c_int64, c_size_t, c_void_p
from pathlib import Path
from types import SimpleNamespace

CHECKOUT = Path(__file__).parents[2]
NUMBERS = {
    "double": ctypes.c_double,
    "int32_t": ctypes.c_int32,
    "int64_t": c_int64,
    "uint64_t": ctypes.c_uint64,
    "size_t": c_size_t,
}


class FovealError(Exception):
    pass


def bind(library, header):
    """The functions and constants, without their prefix. A parameter that is neither a number nor
    a pointer is a KeyError."""
    code = re.sub("//.*", "", header)
    types = NUMBERS | {name: NUMBERS[of] for of, name in re.findall(r"typedef (\w+) (\w+);", code)}
    api = {name: int(value) for name, value in re.findall(r"FOVEAL_(\w+) = (-?\d+)", code)}

    def raise_failure(status, function, arguments):
        if status != api["OK"]:
            raise FovealError(status, api["error_message"]().decode())

    for result, name, parameters in re.findall(r"^(\S.*) foveal_(\w+)\(([^)]*)\);", code, re.M):
        function = api[name] = library["foveal_" + name]
        listed = [] if parameters == "void" else parameters.split(",")
        function.argtypes = [c_void_p if "*" in one else types[one.split()[0]] for one in listed]
        function.restype = (types | {"void": None, "const char*": c_char_p})[result]
        if result == "foveal_status":
            function.errcheck = raise_failure
    assert set(re.findall(r"foveal_(\w+)\(", code)) <= set(api)
    return SimpleNamespace(**api)


def made(function, *arguments):
    handle = c_void_p()
    function(*arguments, byref(handle))
    return handle


def failure_of(function, *arguments):
    try:
        function(*arguments)
    except FovealError as error:
        return error.args
    return None


def view(fv, values, *shape):
    sizes = (c_int64 * len(shape))(*shape)
    return made(fv.tensor_view, values, fv.F32, sizes, None, len(shape))


def output_of(fv, request, name):
    tensor = made(fv.request_output, request, name)
    data, count = ctypes.POINTER(c_float)(), c_int64()
    fv.tensor_data(tensor, byref(data))
    fv.tensor_elements(tensor, byref(count))
    values = data[: count.value]
    fv.tensor_free(tensor)
    return values


def check_that_every_function_survives_nulls(fv):
    need_nothing = {"version", "error_message", "list_devices", "list_ops", "type_size"}
    functions = {name: value for name, value in vars(fv).items() if callable(value)}
    assert len(functions) > 60
    for name, function in functions.items():
        failure = failure_of(function, *(kind() for kind in function.argtypes))
        if name in need_nothing or name.endswith("_free"):
            assert failure is None, name
        else:
            assert failure and failure[0] == fv.ERROR_INVALID and "got null" in failure[1], name


def check_an_operator(fv, cpu):
    names, count = ctypes.POINTER(c_char_p)(), c_size_t()
    fv.list_ops(byref(names), byref(count))
    assert b"unary" in names[: count.value]

    values = (c_float * 3)(-4, 0, 2)
    x, op = view(fv, values, 3), made(fv.op_create, b"unary")
    fv.op_set_word(op, b"kind", b"leaky_relu")
    fv.op_set_real(op, b"alpha", 0.25)
    fv.compute_into(op, cpu, byref(x), 1, byref(x), 1)
    assert list(values) == [-1, 0, 2]
    fv.op_free(op)
    fv.tensor_free(x)


def check_a_model(fv, cpu):
    kind, message = failure_of(made, fv.model_load, b"absent.onnx", cpu, None)
    assert kind == fv.ERROR_IO and "absent.onnx" in message

    content = (CHECKOUT / "tests/released/0.1.0/net.onnx").read_bytes()
    model = made(fv.model_load_bytes, content, len(content), cpu, None)
    pixels = (c_float * (3 * 24 * 32))(*(i % 7 for i in range(3 * 24 * 32)))
    x, request = view(fv, pixels, 1, 3, 24, 32), made(fv.request_create, model)
    fv.request_set_input(request, b"x", x)
    fv.request_run(request)
    logits, sigmoids = output_of(fv, request, b"y"), output_of(fv, request, b"confidences")
    assert len(set(logits)) == 4
    for logit, sigmoid in zip(logits, sigmoids, strict=True):
        assert math.isclose(sigmoid, 1 / (1 + math.exp(-logit)), abs_tol=1e-6)
    fv.tensor_free(x)
    fv.request_free(request)
    fv.model_free(model)


def check_the_manual():
    page = (CHECKOUT / "docs/c.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"^```py\n(.*?)^```", page, re.S | re.M)[1], names)
    assert names["options"][0] == b"axis"


def main(library, header):
    fv = bind(ctypes.CDLL(library), Path(header).read_text(encoding="utf-8"))
    check_that_every_function_survives_nulls(fv)
    cpu = made(fv.device_create, b"cpu", 0, fv.PRECISION_FULL)
    check_an_operator(fv, cpu)
    check_a_model(fv, cpu)
    fv.device_free(cpu)
    check_the_manual()


if __name__ == "__main__":
    main(*sys.argv[1:])
