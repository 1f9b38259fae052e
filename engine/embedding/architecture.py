"""The shape of a BERT-family encoder, read from its config.json."""

import json
from dataclasses import dataclass
from pathlib import Path

from engine.errors import InputError

# The position that a text's first token takes counts on from the padding id in these families.
_OFFSET_FAMILIES = ("roberta", "xlm-roberta", "camembert", "mpnet")
_FAMILIES = ("bert", "distilbert", *_OFFSET_FAMILIES)
_ACTIVATIONS = {
    "gelu": "gelu",
    "gelu_new": "gelu_tanh",
    "gelu_fast": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
    "relu": "relu",
}
_DISTILBERT_NAMES = {
    "dim": "hidden_size",
    "hidden_dim": "intermediate_size",
    "n_heads": "num_attention_heads",
    "n_layers": "num_hidden_layers",
    "activation": "hidden_act",
}


@dataclass(frozen=True)
class Architecture:
    family: str
    layers: int
    width: int
    inner_width: int
    heads: int
    activation: str  # "gelu", "gelu_tanh" or "relu"
    epsilon: float
    pad_id: int
    first_position: int
    positions: int  # how many tokens a text may have


def read_architecture(folder: Path, model: str) -> Architecture:
    config = json.loads((folder / "config.json").read_bytes())
    config = {_DISTILBERT_NAMES.get(key, key): value for key, value in config.items()}
    family = config.get("model_type")
    activation = config.get("hidden_act", "gelu")
    positions = config.get("position_embedding_type", "absolute")
    if family not in _FAMILIES:
        raise unsupported(model, f"it is of type {family!r}")
    if positions != "absolute":
        raise unsupported(model, f"it uses {positions!r} positions")
    if activation not in _ACTIVATIONS:
        raise unsupported(model, f"it uses the activation {activation!r}")
    if config.get("is_decoder"):
        raise unsupported(model, "it is a decoder")
    pad_id = config.get("pad_token_id") or 0
    first_position = pad_id + 1 if family in _OFFSET_FAMILIES else 0
    return Architecture(
        family=family,
        layers=config["num_hidden_layers"],
        width=config["hidden_size"],
        inner_width=config["intermediate_size"],
        heads=config["num_attention_heads"],
        activation=_ACTIVATIONS[activation],
        epsilon=float(config.get("layer_norm_eps", 1e-12)),
        pad_id=pad_id,
        first_position=first_position,
        positions=config["max_position_embeddings"] - first_position,
    )


def unsupported(model: str, reason: str) -> InputError:
    return InputError(
        f"Keygrove cannot run the model {model}: {reason}. Choose a BERT, DistilBERT, RoBERTa, XLM-R or "
        "MPNet sentence encoder, such as MiniLM, BGE or E5."
    )
