"""Has every library do each case, checks their results against opsmith's, and times them in turns.

`run` builds what this needs, and then calls it.
"""

import argparse
import json
import math
import os
import platform
import re
import statistics
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import report
from workers import BINARIES, CORES, HERE, TARGET, Workers, uses_avx512

EAGER = ["NumPy", "PyTorch", "ndarray", "candle"]
PEERS = {
    "maths": EAGER,
    "fused": ["torch.compile", "JAX", "PyTorch", "ndarray", "candle"],
    "large": [*EAGER, "copy"],
    "layouts": EAGER,
    "small": ["ndarray", "ndarray (dyn)", "candle", "NumPy", "PyTorch"],
    "heap": [],
    "scaling": [],
}
# The Rust peers are compiled for the machine, and so can't be capped.
CAPPED_PEERS = ["NumPy", "PyTorch"]
# Wide enough for a peer's rounding and its order of summing, and far too narrow for another op.
TOLERANCE = {"f32": 2e-5, "f64": 1e-12}


def check(case, library, ours, theirs):
    """Ends the run unless the sampled outputs agree: to the last bit, for `add`."""
    tolerance = 0 if case["op"] == "add" else TOLERANCE[case["dtype"]]
    where = f"{case['section']} {case['name']} {case['dtype']}: {library}"
    if [output["count"] for output in ours] != [output["count"] for output in theirs]:
        sys.exit(f"{where} has outputs of other sizes than opsmith's")
    for our, their in zip(ours, theirs):
        typical = statistics.fmean(min(abs(value), 1e3) for value in our["values"])
        for expected, value in zip(our["values"], their["values"], strict=True):
            if not abs(value - expected) <= tolerance * (abs(expected) + typical):
                sys.exit(f"{where} gives {value} where opsmith gives {expected}")


class Entrant:
    """One library's one form of a case, and its times."""

    def __init__(self, worker, index, name):
        self.worker, self.index, self.name = worker, index, name
        self.calls, self.warm_up, self.seconds = 1, 0, []

    def time(self):
        return self.worker.ask("time", form=self.index, warm_up=self.warm_up, calls=self.calls)

    def calibrate(self, batch):
        """Fits the calls to a batch of so many seconds."""
        for _ in range(3):
            seconds = self.time()
            self.calls = math.ceil(batch / seconds)
            if seconds > batch:
                break
        # Untimed calls refill the caches and wake the threads, which a long call doesn't need.
        self.warm_up = math.ceil(self.calls / 3) if seconds < 2 * batch else 0


def race(case, workers, turns):
    """Each library's forms, with the seconds that a call took in each turn."""
    entrants, expected = [], None
    for worker in workers:
        for index, form in enumerate(worker.ask("prepare", case=case)):
            if worker is workers[0]:
                expected = form["outputs"]
            elif expected is None:
                sys.exit(f"opsmith's worker can't do {case['name']}")
            elif worker.library != "copy":
                check(case, f"{worker.library} ({form['name']})", expected, form["outputs"])
            entrants.append(Entrant(worker, index, form["name"]))
    row = {"heap": workers[0].ask("heap", form=0), "seconds": {}}
    if case["section"] != "heap":
        for entrant in entrants:
            entrant.calibrate(0.002 if case["one_thread"] else 0.02)
            row["seconds"].setdefault(entrant.worker.library, {})[entrant.name] = entrant.seconds
        for turn in range(turns):
            first = turn % len(entrants)
            for entrant in entrants[first:] + entrants[:first]:
                entrant.seconds.append(entrant.time())
    for worker in workers:
        worker.ask("release")
    return row


def output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def machine(workers):
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    huge_pages = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    locked = tomllib.loads((HERE / "Cargo.lock").read_text())["package"]
    versions = {"Rust": output("rustc", "--version").split()[1], "Python": platform.python_version()}
    versions |= {p["name"]: p["version"] for p in locked if p["name"] in ("ndarray", "candle-core")}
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


def passes(cases, isa, workers):
    """Each case, and whether to cap it at AVX2."""
    yield from ((case, isa == "avx2") for case in cases)
    maths = [case for case in cases if case["section"] == "maths"]
    if maths and not isa and uses_avx512(workers.get("opsmith", maths[0], False).description):
        yield from ((case, True) for case in maths)


def main():
    parser = argparse.ArgumentParser(prog="tools/compare/run")
    parser.add_argument("--only", default="")
    parser.add_argument("--turns", type=int, default=15)
    parser.add_argument("--isa", choices=["best", "avx2"])
    options = parser.parse_args()
    if options.turns < 1:
        parser.error("--turns must be at least 1")
    cases = json.loads(output(BINARIES / "cases", "json", options.only))
    results = {"full": len(sys.argv) == 1, "turns": options.turns, "load": os.getloadavg()[0]}
    rows, start = [], time.monotonic()
    with Workers() as workers:
        for case, capped in passes(cases, options.isa, workers):
            peers = [p for p in PEERS[case["section"]] if not capped or p in CAPPED_PEERS]
            racing = [workers.get(library, case, capped) for library in ["opsmith", *peers]]
            row = {"case": case, "capped": capped, "libraries": ["opsmith", *peers]}
            rows.append(row | race(case, racing, options.turns))
            rows[-1]["finished_at"] = time.monotonic() - start
            if sys.stderr.isatty():
                print(f"\r\x1b[K{case['section']} {case['name']}\r", end="", file=sys.stderr)
        results |= {"machine": machine(workers), "rows": rows}
    saved = TARGET / ("full.json" if results["full"] else "partial.json")
    saved.write_text(json.dumps(results))
    report.publish(results)
    print(f"Took {time.monotonic() - start:.0f} s. Every turn's time is in {saved}")


if __name__ == "__main__":
    main()
