"""Where the map's browser code is."""

from importlib import resources
from pathlib import Path

from engine.folders import ASSETS

MODULES = ASSETS / "map"


def plotly_script() -> Path:
    """The copy that the Python package ships, so that nothing is fetched from elsewhere."""
    return Path(str(resources.files("plotly"))) / "package_data" / "plotly.min.js"
