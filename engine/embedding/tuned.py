"""The tuner's result for a model, a back end and a device, kept for later runs."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from engine.atomic import replacing
from engine.embedding.model import Model
from engine.folders import cache_folder


@dataclass(frozen=True)
class Tuned:
    token_budget: int
    streams: int


def load_tuned(model: Model, backend_name: str, device: str) -> Tuned | None:
    try:
        tuned = Tuned(**json.loads(_path(model, backend_name, device).read_bytes()))
    except (OSError, ValueError, TypeError):  # absent or damaged: the defaults are good
        return None
    return tuned if all(type(value) is int and value > 0 for value in asdict(tuned).values()) else None


def save_tuned(model: Model, backend_name: str, device: str, tuned: Tuned) -> None:
    path = _path(model, backend_name, device)
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as scratch:
        scratch.write_text(json.dumps({name: int(value) for name, value in asdict(tuned).items()}))


def _path(model: Model, backend_name: str, device: str) -> Path:
    key = hashlib.sha256(json.dumps([model.fingerprint, backend_name, device]).encode()).hexdigest()
    return cache_folder() / "tuned" / f"{key[:24]}.json"
