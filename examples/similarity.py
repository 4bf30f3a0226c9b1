"""Embeds sentences with MiniLM, and ranks them by their similarity to the first."""

from __future__ import annotations

import argparse

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import tilework as tw

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
LONGEST = 256  # Tokens, as in its training.
SENTENCES = [
    "How can I make my neural network run faster?",
    "Knead the dough, and let it rest for an hour.",
    "The fastest train to the coast leaves at noon.",
    "Quantisation speeds up the inference of deep learning models.",
    "Neurons pass signals to each other across synapses.",
]


def embedder() -> tw.Model:
    """The imported encoder, followed by the mean over each sentence's tokens."""
    g = tw.from_onnx(hf_hub_download(REPOSITORY, "onnx/model.onnx"))
    mask = g.cast(g.inputs["attention_mask"], "float32")
    kept = g.outputs["last_hidden_state"] * g.reshape(mask, (*mask.shape, 1))
    g.output("embeddings", g.l2_normalize(g.reduce(kept, "sum", axis=1)))
    return tw.compile(g, outputs=["embeddings"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", nargs="*", default=SENTENCES, help="a query, then candidates")
    sentences = parser.parse_args().sentences

    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    tokenizer.enable_padding()
    tokenizer.enable_truncation(LONGEST)
    encodings = tokenizer.encode_batch(sentences)
    embeddings = embedder()(
        input_ids=[encoding.ids for encoding in encodings],
        attention_mask=[encoding.attention_mask for encoding in encodings],
        token_type_ids=[encoding.type_ids for encoding in encodings],
    )

    similarities = embeddings[1:] @ embeddings[0]
    print(sentences[0])
    for index in np.argsort(-similarities):
        print(f"  {similarities[index]:6.3f}  {sentences[1 + index]}")


if __name__ == "__main__":
    main()
