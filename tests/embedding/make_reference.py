"""Writes reference.npz: sentence-transformers' own vectors for the checkpoints that the tests load.

Run it where sentence-transformers is installed: python -m tests.embedding.make_reference
"""

import tempfile
from pathlib import Path

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

from tests.embedding.checkpoints import REAL, TEXTS, TINY, write_checkpoint


def vectors(name, prompt=None):
    model = SentenceTransformer(name, device="cpu", model_kwargs={"dtype": torch.float32})
    model.max_seq_length = min(model.max_seq_length, 128)
    # A keyword reaches Keygrove's models trimmed.
    return model.encode(
        [text.strip() for text in TEXTS], prompt=prompt, batch_size=1, normalize_embeddings=True
    )


def main():
    reference = {key: vectors(name, "query: " if key == "e5" else None) for key, name in REAL.items()}
    with tempfile.TemporaryDirectory() as folder:
        reference |= {f"tiny-{name}": vectors(str(write_checkpoint(Path(folder), name))) for name in TINY}
    np.savez_compressed(Path(__file__).with_name("reference.npz"), **reference)


if __name__ == "__main__":
    main()
