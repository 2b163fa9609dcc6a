"""The vector functions of glibc's libmvec or, with the argument `SLEEF`, of that. Both are for x86."""

import ctypes
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from protocol import Form, inputs, serve

Case = dict[str, Any]

NAME = sys.argv[1]
C_NAMES = {"exp_m1": "expm1", "ln": "log", "ln_1p": "log1p", "powf": "pow"}
IS_WIDE = "avx512f" in Path("/proc/cpuinfo").read_text() and os.environ.get("OPSMITH_ISA") != "avx2"
BYTES, ISA = (64, "avx512f") if IS_WIDE else (32, "avx2")


def compiled_loops() -> ctypes.CDLL:
    source = Path(__file__).with_name("map_vectors.c")
    with tempfile.NamedTemporaryFile(suffix=".so") as built:
        options = ["-O2", "-shared", "-fPIC", f"-m{ISA}", f"-DBYTES={BYTES}"]
        subprocess.run(["cc", *options, str(source), "-o", built.name], check=True)
        return ctypes.CDLL(built.name)


LOOPS = compiled_loops()
LIBRARY = ctypes.CDLL("libsleef.so.3" if NAME == "SLEEF" else "libmvec.so.1")


def symbols(case: Case) -> Iterator[str]:
    """The names that a case's function may have, from the one whose error suits its tier best."""
    function, is_single = C_NAMES.get(case["op"], case["op"]), case["dtype"] == "f32"
    lanes = BYTES // (4 if is_single else 8)
    if NAME == "SLEEF":
        for bound in ["u35"] * (case["section"] == "fast") + ["u10", "u15", "u05"]:
            yield f"Sleef_{function}{'f' if is_single else 'd'}{lanes}_{bound}{ISA}"
    else:
        arguments = "v" * len(case["inputs"])
        yield f"_ZGV{'e' if IS_WIDE else 'd'}N{lanes}{arguments}_{function}{'f' * is_single}"


def prepare(case: Case) -> dict[str, Form]:
    found = [name for name in symbols(case) if hasattr(LIBRARY, name)]
    if not found or case["op"] == "sincos":
        return {}
    dtype = np.float32 if case["dtype"] == "f32" else np.float64
    arrays = [*inputs(case, lambda values: values.astype(dtype)), np.empty(case["shape"], dtype)]
    # Each of these keeps its array alive.
    pointers = [array.ctypes.data_as(ctypes.c_void_p) for array in arrays]
    loop, size = LOOPS[f"map_{len(case['inputs'])}"], ctypes.c_size_t(arrays[-1].nbytes)
    return {"existing": Form(partial(loop, LIBRARY[found[0]], *pointers, size), (arrays[-1],))}


def describe() -> dict[str, Any]:
    description: dict[str, Any] = {"isa": {NAME: ISA}}
    if NAME == "SLEEF":
        mapped = Path("/proc/self/maps").read_text().split()
        description["version"] = next(word for word in mapped if "libsleef" in word).split(".so.")[1]
    return description


serve(describe, prepare)
