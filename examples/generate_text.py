"""Continues a text with a language model, whose cache stays in a State.

    pip install foveal "tokenizers<1"
    python generate_text.py model.onnx tokenizer.json "The capital of France is"

The model's outputs `present.*` feed its inputs `past_key_values.*`, as Optimum exports them.
"""

import argparse

import foveal as fv
import numpy as np
from tokenizers import Tokenizer

parser = argparse.ArgumentParser(description="Continues a text with its likeliest tokens.")
parser.add_argument("model")
parser.add_argument("tokenizer")
parser.add_argument("prompt")
parser.add_argument("--tokens", type=int, default=32, help="how many to add")
arguments = parser.parse_args()

model = fv.Model(arguments.model)
tokenizer = Tokenizer.from_file(arguments.tokenizer)
caches = [port.name for port in model.outputs if port.name.startswith("present")]
state = model.new_state({name: name.replace("present", "past_key_values", 1) for name in caches})

tokens = tokenizer.encode(arguments.prompt).ids
seen = 0
for _ in range(arguments.tokens):
    given = {
        "input_ids": np.array([tokens[seen:]]),
        "attention_mask": np.ones((1, len(tokens)), np.int64),
        "position_ids": np.arange(seen, len(tokens))[None],
    }
    inputs = {port.name: given[port.name] for port in model.inputs if port.name in given}
    logits = model.run(inputs, outputs=["logits"], state=state)["logits"]
    seen = len(tokens)
    tokens.append(int(logits[0, -1].argmax()))
print(tokenizer.decode(tokens))
