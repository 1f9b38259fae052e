"""Check the double and the back end against NVIDIA's real bindings, with no GPU, and record what they have.

    python -m tests.gpu.check_bindings WORK_FOLDER

The first run downloads the bindings and compiles PyCUDA, which takes minutes, so the suite checks the double
against the record in signatures.json instead. Run this after adding a name to the double.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.gpu.stubbed_bindings import TENSORRT, cuda_environment, tensorrt_environment
from tests.gpu.surface import SIGNATURES


def main(work):
    record = {}
    for major in TENSORRT:
        parts = (tensorrt_environment(work, major), cuda_environment(work))
        environment = {
            name: os.pathsep.join(part[name] for part in parts if name in part) for name in parts[1]
        }
        command = [sys.executable, "-m", "tests.gpu.probes"]
        record |= json.loads(subprocess.check_output(command, env=os.environ | environment))
    lines = (f"{json.dumps(name)}: {json.dumps(found)}" for name, found in sorted(record.items()))
    SIGNATURES.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    print(f"Every probe passed, and {len(record)} names are recorded in {SIGNATURES.name}.")
    sys.exit(subprocess.call([sys.executable, "-m", "pytest", "-q", SIGNATURES.with_name("test_surface.py")]))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
