"""Has every library do each case, checks their results against opsmith's, and times them in turns.

`run` builds what this needs, and then calls it.
"""

import argparse
import json
import math
import platform
import re
import statistics
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import report
from errors import Truth
from tables import grouped
from workers import BINARIES, CORES, HERE, TARGET, Workers, uses_avx512

EAGER = ["NumPy", "PyTorch", "ndarray", "candle"]
VECTOR_LIBRARIES = ["libmvec", "SLEEF"] * (platform.machine() == "x86_64") + ["rten-vecmath"]
PEERS = {
    "maths": [*EAGER, *VECTOR_LIBRARIES],
    "fast": ["NumPy", "PyTorch", *VECTOR_LIBRARIES],
    "awkward": [],
    "sums": [],
    "casts": [],
    "fused": ["torch.compile", "JAX", "PyTorch", "ndarray", "candle", "copy"],
    "rows": ["PyTorch", "torch.compile"],
    "fused_rows": ["torch.compile"],
    "large": [*EAGER, "copy"],
    "layouts": EAGER,
    "permuted": ["NumPy", "PyTorch"],
    "small": ["ndarray", "ndarray (dyn)", "candle", "NumPy", "PyTorch"],
    "heap": [],
    "scaling": [],
}
# The others are compiled for the machine, and sit out a run that is capped at AVX2.
CAPPABLE = ["NumPy", "PyTorch", "libmvec", "SLEEF"]
# The seconds of one turn.
ONE_THREAD_BATCH, THREADED_BATCH = 0.002, 0.02
# Sections with so many cases that they take shorter turns.
BATCHES = {"rows": 0.008, "fused_rows": 0.008, "awkward": 0.0005, "casts": 0.0005}
# Wide enough for a peer's rounding and its order of summing, and far too narrow for another op.
TOLERANCE = {"f32": 2e-5, "f64": 1e-12, "bf16": 2e-2}


def check(case, library, ours, theirs):
    """Ends the run unless the sampled outputs agree: to the last bit, for `add` and `relu`."""
    tolerance = 0 if case["op"] in ("add", "relu") else TOLERANCE[case["dtype"]]
    where = f"{case['section']} {case['name']} {case['dtype']}: {library}"
    if [output["count"] for output in ours] != [output["count"] for output in theirs]:
        sys.exit(f"{where} has outputs of other sizes than opsmith's")
    if case["dtype"] == "bf16":
        if case["op"] in ("logsumexp_backward", "cross_entropy_backward"):
            tolerance = 0.1  # The peers take `exp` of a logarithm that they saved in bf16.
        if case["op"] == "layer_norm_backward" and library.startswith("PyTorch"):
            ours = ours[:1]  # Its weight's and bias's gradients are up to 40% out.
    if case["op"] == "quantised_rms_norm":
        tolerance = 0.03  # A value beside a tie may round to the other byte.
    for our, their in zip(ours, theirs):
        typical = statistics.fmean(min(abs(value), 1e3) for value in our["values"])
        for expected, value in zip(our["values"], their["values"], strict=True):
            if not abs(value - expected) <= tolerance * (abs(expected) + typical):
                sys.exit(f"{where} gives {value} where opsmith gives {expected}")


class Entrant:
    """One library's one form of a case, and its times."""

    def __init__(self, worker, prepared):
        self.worker, self.form, self.name = worker, prepared["form"], prepared["name"]
        self.outputs = prepared["outputs"]
        self.calls, self.warm_up, self.seconds = 1, 0, []

    def time(self):
        return self.worker.ask("time", form=self.form, warm_up=self.warm_up, calls=self.calls)

    def take_turn(self):
        with self.worker.watched():
            self.seconds.append(self.time())

    def calibrate(self, batch):
        """Fits the calls to a batch of so many seconds."""
        for _ in range(3):
            seconds = self.time()
            self.calls = math.ceil(batch / seconds)
            if seconds > batch:
                break
        # Untimed calls refill the caches and wake the threads, which a long call doesn't need.
        self.warm_up = math.ceil(self.calls / 3) if seconds < 2 * batch else 0


def enter(case, workers):
    """Has each worker prepare the case. The others must agree with the first, opsmith's."""
    ours, *peers = workers
    entrants = [Entrant(ours, form) for form in ours.ask("prepare", case=case)]
    for worker in peers:
        for form in worker.ask("prepare", case=case):
            if worker.library != "copy":
                library = f"{worker.library} ({form['name']})"
                check(case, library, entrants[0].outputs, form["outputs"])
            entrants.append(Entrant(worker, form))
    return entrants


def race(cases, capped, workers, turns):
    """Times every form of these cases in one rotation, and gives a row for each case."""
    section = cases[0]["section"]
    libraries = ["opsmith", *(peer for peer in PEERS[section] if not capped or peer in CAPPABLE)]
    rows, rotation, racing = [], [], set()
    for case in cases:
        needed = [workers.get(library, case, capped) for library in libraries]
        racing.update(needed)
        entrants, seconds = enter(case, needed), {}
        heap = needed[0].ask("heap", form=entrants[0].form)
        for entrant in entrants if section != "heap" else []:
            batch = ONE_THREAD_BATCH if case["one_thread"] else THREADED_BATCH
            entrant.calibrate(BATCHES.get(section, batch))
            seconds.setdefault(entrant.worker.library, {})[entrant.name] = entrant.seconds
            rotation.append(entrant)
        rows.append(dict(case=case, capped=capped, libraries=libraries, heap=heap, seconds=seconds))
        if section in ("maths", "fast"):
            truth = Truth(case)
            rows[-1]["errors"] = {e.worker.library: truth.largest_error(e.outputs) for e in entrants}
    for _ in range(turns):
        for entrant in rotation:
            entrant.take_turn()
        rotation = rotation[1:] + rotation[:1]
    for worker in racing:
        worker.ask("release")
    return rows


def output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def machine(workers):
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    huge_pages = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    locked = tomllib.loads((HERE / "Cargo.lock").read_text())["package"]
    rust = output("rustc", "--version").split()[1]
    versions = {"Rust": rust, "Python": platform.python_version()}
    crates = "ndarray", "candle-core", "rten-vecmath"
    versions |= {p["name"]: p["version"] for p in locked if p["name"] in crates}
    versions |= dict([platform.libc_ver()])
    isas = {"best": {}, "avx2": {}}
    for worker in workers.started.values():
        if "version" in worker.description and worker.library != "torch.compile":
            versions[worker.library] = worker.description["version"]
        isas["avx2" if worker.capped else "best"] |= worker.description["isa"]
    return {
        "processor": processor[1] if processor else platform.machine(),
        "caches": dict(re.findall(r"(L[23])(?: cache)?: +(\d+ \w+)", output("lscpu"))),
        "threads": len(CORES),
        "huge_pages": huge_pages.read_text().split("[")[1].split("]")[0]
        if huge_pages.exists()
        else "absent",
        "versions": versions,
        "isas": isas,
    }


def heats(cases):
    """Cases whose times are compared with each other take turns with each other."""

    def heat(case):
        shared = {"large": "large", "scaling": ("scaling", case["form"])}
        return shared.get(case["section"], id(case))

    return grouped(cases, heat).values()


def passes(cases, isa, workers):
    """Each heat, and whether to cap it at AVX2."""
    yield from ((heat, isa == "avx2") for heat in heats(cases))
    maths = [case for case in cases if case["section"] in ("maths", "fast")]
    if maths and not isa and uses_avx512(workers.get("opsmith", maths[0], False).description):
        yield from ((heat, True) for heat in heats(maths))


def main():
    parser = argparse.ArgumentParser(prog="tools/compare/run")
    parser.add_argument("--only", default="")
    parser.add_argument("--turns", type=int, default=15)
    parser.add_argument("--isa", choices=["best", "avx2"])
    parser.add_argument("--markdown", action="store_true")
    options = parser.parse_args()
    if options.turns < 1:
        parser.error("--turns must be at least 1")
    cases = json.loads(output(BINARIES / "cases", "json", options.only))
    rows, start = [], time.monotonic()
    with Workers() as workers:
        for heat, capped in passes(cases, options.isa, workers):
            if sys.stderr.isatty():
                print(f"\r\x1b[K{heat[0]['section']} {heat[0]['name']}\r", end="", file=sys.stderr)
            rows += race(heat, capped, workers, options.turns)
        results = {"full": len(sys.argv) == 1, "turns": options.turns, "rows": rows}
        results |= {"machine": machine(workers), "waiting": workers.waiting()}
    saved = TARGET / ("full.json" if results["full"] else "partial.json")
    saved.write_text(json.dumps(results))
    report.publish(results, options.markdown)
    print(f"Took {time.monotonic() - start:.0f} s. Every turn's time is in {saved}")


if __name__ == "__main__":
    main()
