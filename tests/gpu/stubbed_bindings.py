"""NVIDIA's real Python bindings, made importable without a GPU by stubbing the C libraries under them.

Needs Linux, gcc, g++, nm and PyPI. The PyCUDA built here is linked to no driver: never ship it.
"""

import re
import subprocess
import sys
import tarfile
from pathlib import Path

TENSORRT = {"10": "10.16.1.11", "11": "11.4.0.106"}
PYCUDA = "2026.1"
CUDA_PACKAGES = [
    "cuda-bindings==13.5.0",
    "nvidia-cuda-runtime==13.5.37",
    "nvidia-cuda-crt==13.5.37",
    "nvidia-cuda-profiler-api==13.4.92",
]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


def tensorrt_environment(work: Path, major: str) -> dict[str, str]:
    folder = work / f"tensorrt{major}"
    if not (folder / f"libnvinfer.so.{major}").exists():
        _install(folder, "--no-deps", "--only-binary=:all:", f"tensorrt-cu13-bindings=={TENSORRT[major]}")
        (folder / "tensorrt.py").write_text(
            "from tensorrt_bindings import *\nfrom tensorrt_bindings import __version__\n"
        )
        for name in ("libnvinfer_plugin", "libnvonnxparser"):
            _compile(folder / f"{name}.so.{major}", "")
        names = _undefined(folder / "tensorrt_bindings/tensorrt.so", r"_INTERNAL$|Registry$|^getNv|^initLib")
        source = "".join(f"void *{name}(void) {{ return 0; }}\n" for name in names)
        _compile(folder / f"libnvinfer.so.{major}", source)
    return {"PYTHONPATH": str(folder), "LD_LIBRARY_PATH": str(folder)}


def cuda_environment(work: Path) -> dict[str, str]:
    folder = work / "cuda"
    if not (folder / "nvidia").exists():
        _install(folder, *CUDA_PACKAGES, "pytools")
    if not (folder / "pycuda").exists():
        _build_pycuda(work / "pycuda", folder)
    (extension,) = (folder / "pycuda").glob("_driver*.so")
    # Weak, so that the few calls with something to give back can be written out in stub_driver.c.
    weak = "".join(
        f"__attribute__((weak)) int {name}() {{ return 0; }}\n" for name in _undefined(extension, r"^cu[A-Z]")
    )
    driver = folder / "libcuda.so.1"
    _compile(driver, weak, Path(__file__).with_name("stub_driver.c"))
    return {"PYTHONPATH": str(folder), "LD_LIBRARY_PATH": str(folder), "LD_PRELOAD": str(driver)}


def _build_pycuda(build: Path, target: Path) -> None:
    # pip reads an sdist's metadata as it downloads, and PyCUDA's setup.py does that without CUDA.
    subprocess.run([*PIP, "download", "--no-deps", "-d", build, f"pycuda=={PYCUDA}"], check=True)
    with tarfile.open(next(build.glob("*.tar.gz"))) as archive:
        archive.extractall(build, filter="data")
    source = build / f"pycuda-{PYCUDA}"
    _compile(build / "libcuda.so", "")
    (source / "siteconf.py").write_text(
        f"CUDA_ROOT = {str(target / 'nvidia/cu13')!r}\nCUDA_ENABLE_CURAND = False\n"
        f"CXXFLAGS = ['-O0', '-g0', '-w']\nCUDADRV_LIB_DIR = [{str(build)!r}]\n"
    )
    _install(target, "--no-deps", source)


def _install(folder: Path, *arguments: str | Path) -> None:
    subprocess.run([*PIP, "install", "--target", folder, *arguments], check=True)


def _undefined(library: Path, pattern: str) -> list[str]:
    listing = subprocess.run(["nm", "-D", "-u", library], check=True, capture_output=True, text=True).stdout
    names = (line.split()[-1].partition("@")[0] for line in listing.splitlines())
    return [name for name in names if re.search(pattern, name)]


def _compile(library: Path, source: str, *more: Path) -> None:
    command = ["gcc", "-shared", "-fPIC", f"-Wl,-soname,{library.name}", "-o", library, *more, "-xc", "-"]
    subprocess.run(command, input=source, text=True, check=True)
