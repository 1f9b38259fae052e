"""Times another library's encoder at each batch size, saves its vectors, and prints the seconds as JSON.

Arguments: the library, the model, a JSON file of texts, the .npy file to write, and the batch sizes.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Encode = Callable[[list[str], int], Any]


def sentence_transformers(model: str, backend: Any) -> Encode:
    from sentence_transformers import SentenceTransformer

    encoder = SentenceTransformer(model, device="cpu", backend=backend)
    return lambda texts, size: encoder.encode(texts, batch_size=size, normalize_embeddings=True)


def fastembed(model: str) -> Encode:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from huggingface_hub import hf_hub_download

    # The Xenova export holds the same weights as fastembed's own, and more mirrors carry it.
    export = "Xenova/" + model.partition("/")[2]
    files = ("onnx/model.onnx", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json")
    for name in files:
        hf_hub_download(export, name)
    config = Path(hf_hub_download(export, "config.json"))
    width = json.loads(config.read_bytes())["hidden_size"]
    TextEmbedding.add_custom_model(export, PoolingType.MEAN, True, ModelSource(hf=export), width)
    encoder = TextEmbedding(export, specific_model_path=str(config.parent))
    return lambda texts, size: np.array(list(encoder.embed(texts, batch_size=size)))


def main() -> None:
    library, model, texts_file, vectors_file, *sizes = sys.argv[1:]
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # OpenVINO then uses its silent stub
    texts = json.loads(Path(texts_file).read_bytes())
    encode = fastembed(model) if library == "fastembed" else sentence_transformers(model, library)
    encode(texts[:256], 32)
    seconds = {}
    for size in sizes:
        started = time.perf_counter()
        vectors = encode(texts, int(size))
        seconds[size] = time.perf_counter() - started
    np.save(vectors_file, vectors)
    print(json.dumps(seconds))


if __name__ == "__main__":
    main()
