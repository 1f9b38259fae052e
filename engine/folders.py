"""Where Keygrove keeps things."""

import os
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).resolve().parent

# The folder with app.py and assets/: inside the package when installed, else the checkout.
BUNDLE = _PACKAGE / "bundle" if (_PACKAGE / "bundle").is_dir() else _PACKAGE.parent
ASSETS = BUNDLE / "assets"


def projects_folder() -> Path:
    return _folder("projects", platformdirs.user_data_path("keygrove", appauthor=False) / "projects")


def cache_folder() -> Path:
    """Everything here can be deleted and is made again when needed."""
    return _folder("cache", platformdirs.user_cache_path("keygrove", appauthor=False))


def _folder(name: str, usual: Path) -> Path:
    home = os.environ.get("KEYGROVE_HOME")
    folder = Path(home).expanduser().resolve() / name if home else usual
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
