"""OpenVINO, imported with its telemetry off. Import it from here and nowhere else.

The package's model converter reports every import to Google Analytics. OpenVINO treats the converter as
optional, and None in `sys.modules` makes an import fail, so the reporting code never loads.
"""

import sys

_CONVERTER = "openvino.tools.ovc"

_blocked = sys.modules.setdefault(_CONVERTER, None) is None  # type: ignore[arg-type]
try:
    import openvino
finally:
    if _blocked:
        del sys.modules[_CONVERTER]

__all__ = ["openvino"]
