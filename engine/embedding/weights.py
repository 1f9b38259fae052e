"""A checkpoint's tensors, mapped from disk and under one set of names for every family."""

import hashlib
import json
import re
from pathlib import Path

import numpy as np

from engine.embedding.architecture import Architecture

_TYPES = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}

# Each family's own name for a tensor, as a pattern, and ours. They are applied in order.
_RENAMES = [
    (re.compile(pattern), name)
    for pattern, name in (
        (r"^(bert|distilbert|roberta|mpnet)\.", ""),
        (r"\.gamma$", ".weight"),
        (r"\.beta$", ".bias"),
        (r"^embeddings\.(word|position|token_type)_embeddings\.weight", r"\1s"),
        (r"^embeddings\.LayerNorm", "input_norm"),
        (r"^encoder\.relative_attention_bias\.weight", "distances"),
        (r"^(encoder|transformer)\.layer\.", ""),
        (r"attention\.(self\.|attn\.)?([qkv])(uery|ey|alue|_lin)?\.", r"\2."),
        (r"attention\.(output\.dense|attn\.o|out_lin)", "mix"),
        (r"attention\.(output\.)?LayerNorm|sa_layer_norm", "mix_norm"),
        (r"intermediate\.dense|ffn\.lin1", "up"),
        (r"output\.dense|ffn\.lin2", "down"),
        (r"output\.LayerNorm|output_layer_norm", "down_norm"),
    )
]


def read_tensors(path: Path) -> dict[str, np.ndarray]:
    """Map a safetensors file as float32.

    The safetensors package would copy every tensor, and cannot give NumPy a bfloat16. Mapped, the rows of a
    384 MB multilingual vocabulary cost memory only once a keyword uses them.
    """
    data = np.asarray(np.memmap(path, np.uint8, mode="c"))
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    if start > len(data):
        raise ValueError(f"{path.name} is cut short")
    tensors = {}
    for name, entry in json.loads(data[8:start].tobytes()).items():
        if entry.get("dtype") not in _TYPES:
            continue
        first, last = entry["data_offsets"]
        if start + last > len(data):
            raise ValueError(f"{path.name} is cut short")
        tensor = data[start + first : start + last].view(_TYPES[entry["dtype"]]).reshape(entry["shape"])
        if entry["dtype"] == "BF16":
            tensor = (tensor.astype(np.uint32) << 16).view(np.float32)
        tensors[name] = np.require(tensor, np.float32, "A")
    return tensors


def read_encoder(path: Path, shape: Architecture) -> dict[str, np.ndarray]:
    tensors = {}
    for name, tensor in read_tensors(path).items():
        for pattern, replacement in _RENAMES:
            name = pattern.sub(replacement, name)
        tensors[name] = tensor
    for name, expected in _shapes(shape).items():
        if name not in tensors or tensors[name].shape[-len(expected) :] != expected:
            raise ValueError(f"{path.name} does not match config.json at {name}")
    return tensors


def file_digest(path: Path) -> str:
    # The Hugging Face cache names a large file for its SHA-256, which saves reading it.
    target = path.resolve()
    if target.parent.name == "blobs" and re.fullmatch("[0-9a-f]{64}", target.name):
        return target.name
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _shapes(shape: Architecture) -> dict[str, tuple[int, ...]]:
    """The trailing dimensions of every tensor that the graph needs."""
    row, inner = (shape.width,), (shape.inner_width,)
    weights = {"up": inner + row, "down": row + inner, "mix_norm": row, "down_norm": row}
    weights |= dict.fromkeys(("q", "k", "v", "mix"), row + row)
    shapes: dict[str, tuple[int, ...]] = {"positions": (shape.first_position + shape.positions, *row)}
    shapes |= dict.fromkeys(("words", "input_norm.weight", "input_norm.bias"), row)
    for layer in range(shape.layers):
        for name, weight in weights.items():
            shapes |= {f"{layer}.{name}.weight": weight, f"{layer}.{name}.bias": weight[:1]}
    return shapes
