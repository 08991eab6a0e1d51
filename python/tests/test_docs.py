import re
import subprocess

import foveal as fv
import model_operators
import operator_table
import pytest
from conftest import CHECKOUT
from onnx import helper
from support import normal, onnx_model

PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")])


def test_the_operator_table_is_current(opencl):
    page = operator_table.PAGE.read_text(encoding="utf-8")
    assert page == operator_table.current_page(), "run python/tests/operator_table.py"


def test_the_lists_of_model_operators_are_current():
    page = model_operators.PAGE.read_text(encoding="utf-8")
    assert page == model_operators.current_page(), "run python/tests/model_operators.py"


def test_the_migration_guide_names_real_functions():
    page = (operator_table.PAGE.parent / "from-compute-library.md").read_text(encoding="utf-8")
    names = re.findall(r"\| `(vision\.)?([a-z_0-9]+)[`(]", page)
    assert len(names) > 70
    assert [name for prefix, name in names if not hasattr(fv.vision if prefix else fv, name)] == []


def snippets(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def write_classifier(path):
    nodes = [helper.make_node("ReduceMean", ["input"], ["logits"], axes=[2, 3], keepdims=0)]
    model = onnx_model(nodes, {"input": normal(0, 1, 3, 1, 1)}, ["logits"], opset=13)
    for side in model.graph.input[0].type.tensor_type.shape.dim[2:]:
        side.dim_param = "any"
    path.write_bytes(model.SerializeToString())


@pytest.mark.parametrize("page", [p for p in PAGES if snippets(p, "python")], ids=lambda p: p.name)
def test_python_snippets_run(page, opencl, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(CHECKOUT / "examples")
    fv.write_image("cat.jpg", fv.read_image("examples/chelsea.png"))
    write_classifier(tmp_path / "net.onnx")
    names = {"fv": fv, "picture": normal(1, 1, 3, 8, 8), "weights": normal(2, 4, 3, 3, 3)}
    for snippet in snippets(page, "python"):
        exec(snippet, names)


def test_the_readme_classifies_a_cup_of_espresso(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "net.onnx").symlink_to(next((data / "shufflenet_v2_int8").glob("*.onnx")))
    (tmp_path / "cat.jpg").symlink_to(data / "photos" / "coffee.png")
    names = {}
    exec(snippets(CHECKOUT / "README.md", "python")[0], names)
    assert names["scores"].argmax() == 967


# What the C++ snippets take from their surroundings.
SURROUNDINGS = """
#include <chrono>
#include <foveal/foveal.hpp>
#include <foveal/opencl.hpp>
using namespace foveal;
extern Tensor x, weights, bias;
extern Model model;
extern float* values;
extern cl_command_queue queue;
extern cl_mem buffer;
extern struct Mat { unsigned char* data; int rows, cols, step; int channels() const, depth() const; } mat;
"""


def test_cpp_snippets_compile():
    includes, bodies = [], []
    for number, page in enumerate(PAGES):
        code = "".join(snippets(page, "cpp"))
        includes += re.findall("^#include.*", code, re.M)
        code = re.sub("^#include.*", "", code, flags=re.M)
        bodies.append(f"{'namespace page' if 'int main' in code else 'void page'}{number}")
        bodies.append(f"{'' if 'int main' in code else '()'} {{\n{code}}}")
    command = ["g++", "-std=c++20", "-fsyntax-only", "-I", CHECKOUT / "include", "-xc++", "-"]
    source = "\n".join([*includes, SURROUNDINGS, *bodies])
    subprocess.run(command, input=source, text=True, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
