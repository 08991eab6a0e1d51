"""Ranks sentences by how close their meaning is to the first one's.

    pip install foveal "tokenizers<1"
    python embed_sentences.py model.onnx tokenizer.json "A cat sleeps." "Rates rose." "A kitten naps."

The two files are those of a sentence encoder, such as Xenova/all-MiniLM-L6-v2 on Hugging Face.
"""

import argparse

import foveal as fv
import numpy as np
from tokenizers import Tokenizer

parser = argparse.ArgumentParser(description="Ranks sentences by their likeness to the first.")
parser.add_argument("model")
parser.add_argument("tokenizer")
parser.add_argument("sentences", nargs="+")
arguments = parser.parse_args()

model = fv.Model(arguments.model)
tokenizer = Tokenizer.from_file(arguments.tokenizer)
tokenizer.enable_padding()
texts = tokenizer.encode_batch(arguments.sentences)
mask = np.array([text.attention_mask for text in texts])
given = {
    "input_ids": np.array([text.ids for text in texts]),
    "attention_mask": mask,
    "token_type_ids": np.array([text.type_ids for text in texts]),
}
hidden = model.run({port.name: given[port.name] for port in model.inputs})[model.outputs[0].name]

# The mean over each sentence's own tokens, at a length of 1.
embeddings = (hidden * mask[..., None]).sum(1)
embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
likeness = embeddings @ embeddings[0]
for index in np.argsort(-likeness):
    print(f"{likeness[index]:.3f}  {arguments.sentences[index]}")
