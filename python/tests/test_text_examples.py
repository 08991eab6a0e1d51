"""The two examples that take text, on tiny models whose results are known."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from onnx import numpy_helper, parser
from tokenizers import Tokenizer, models, pre_tokenizers

EXAMPLES = Path(__file__).parents[2] / "examples"
WORDS = ["zero", "one", "two", "three", "four"]

ENCODER = """g (int64[B, L] input_ids, int64[B, L] attention_mask) => (float[B, L, 5] hidden) {
    hidden = Gather(table, input_ids)
}"""
# Each token is the sum of all before it, modulo 5.
DECODER = """g (int64[B, L] input_ids, int64[B, P] "past_key_values.0")
    => (float[B, 1, 5] logits, int64[B, T] "present.0") <int64[1] axis = {1}, int64 five = {5}> {
    "present.0" = Concat <axis = 1> ("past_key_values.0", input_ids)
    sum = ReduceSum("present.0", axis)
    next = Mod(sum, five)
    logits = Gather(table, next)
}"""


@pytest.fixture
def run(tmp_path):
    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS)}, "zero"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(tmp_path / "tokenizer.json"))

    def lines_of(example, graph, *arguments):
        model = parser.parse_model('<ir_version: 9, opset_import: ["": 18]>' + graph)
        model.graph.initializer.append(numpy_helper.from_array(np.eye(5, dtype="f"), "table"))
        (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
        command = [sys.executable, EXAMPLES / example, "model.onnx", "tokenizer.json", *arguments]
        return subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()

    return lines_of


def test_sentences_are_ranked_without_their_padding(run):
    lines = run("embed_sentences.py", ENCODER, "one two", "three", "one")
    assert lines == ["1.000  one two", "0.707  one", "0.000  three"]


def test_generation_remembers_its_tokens(run):
    lines = run("generate_text.py", DECODER, "one two", "--tokens", "4")
    assert lines == ["one two three one two four"]
