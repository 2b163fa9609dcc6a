"""Starts the workers, each with its library's best settings, and talks to them."""

import json
import os
import re
import signal
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).resolve().parent
TARGET = HERE.parents[1] / "target/compare"
BINARIES = TARGET / "release"
CORES = sorted(os.sched_getaffinity(0))

AVX2 = {
    "OPSMITH_ISA": "avx2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
}
THREADS = "RAYON CANDLE OMP MKL".split()
HUGE_PAGES = "glibc.malloc.hugetlb=1"
# A compiled function allocates its temporaries. A heap that never shrinks spares it page faults.
WARM_HEAP = {
    "GLIBC_TUNABLES": f"{HUGE_PAGES}:glibc.malloc.mmap_max=0:glibc.malloc.arena_max=1"
    f":glibc.malloc.trim_threshold={1 << 32}"
}
TORCH = {"THP_MEM_ALLOC_ENABLE": "1", "OMP_PROC_BIND": "true"}
INDUCTOR = {
    "TORCHINDUCTOR_CACHE_DIR": str((TARGET / "inductor").resolve()),
    # Its pool of compiling processes would run during the others' turns.
    "TORCHINDUCTOR_COMPILE_THREADS": "1",
}
JAX = {"JAX_PLATFORMS": "cpu", "JAX_CPU_ENABLE_ASYNC_DISPATCH": "false"}


def _python(script, *arguments):
    return [sys.executable, HERE / "python" / script, *arguments]


def _rust(library):
    return [BINARIES / "compare-peers", "--library", library, "--serve"]


PEERS = {
    "NumPy": (_python("numpy_worker.py"), {}),
    "PyTorch": (_python("torch_worker.py"), TORCH),
    "torch.compile": (_python("torch_worker.py", "compile"), TORCH | INDUCTOR | WARM_HEAP),
    "JAX": (_python("jax_worker.py"), JAX | WARM_HEAP),
    "libmvec": (_python("vector_library_worker.py", "libmvec"), {}),
    "SLEEF": (_python("vector_library_worker.py", "SLEEF"), {}),
    "rten-vecmath": (_rust("rten-vecmath"), {}),
    "ndarray": (_rust("ndarray"), {}),
    "ndarray (dyn)": (_rust("ndarray-dyn"), {}),
    "candle": (_rust("candle"), {}),
    "copy": (_rust("copy"), {"GLIBC_TUNABLES": HUGE_PAGES}),
}


def uses_avx512(description):
    return any(re.search("512|X86_V4", isa) for isa in description["isa"].values())


class Worker:
    """A long-lived process. It is stopped between requests, so that its pool can spin as it likes
    during its own turn, and takes nothing from another's."""

    def __init__(self, library, binary, one_thread, capped):
        command, settings = PEERS.get(library) or ([BINARIES / binary, "--serve"], {})
        # Row ops allocate their results, so every library gets the same heap.
        if binary == "rows":
            settings = settings | WARM_HEAP
        cores = CORES[-1:] if one_thread else CORES
        environment = {name: os.environ[name] for name in os.environ.keys() - AVX2.keys()}
        environment |= {f"{pool}_NUM_THREADS": str(len(cores)) for pool in THREADS}
        environment |= {"OPENBLAS_NUM_THREADS": "1"} | settings | (AVX2 if capped else {})
        self.library, self.threads, self.capped = library, len(cores), capped
        self.scheduled = Counter()
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=environment,
            preexec_fn=lambda: os.sched_setaffinity(0, cores),
            # If the driver is killed, the kernel then hangs up on a stopped worker.
            process_group=0,
        )
        self.description = self.ask("describe")
        if self.description.get("threads", self.threads) != self.threads:
            sys.exit(f"{library} isn't using {self.threads} threads: {self.description}")
        if capped and uses_avx512(self.description):
            sys.exit(f"{library} ignored the cap at AVX2: {self.description}")

    def ask(self, what, **arguments):
        self.process.send_signal(signal.SIGCONT)
        print(json.dumps({"do": what, **arguments}), file=self.process.stdin, flush=True)
        reply = self.process.stdout.readline()
        if not reply:
            sys.exit(f"{self.library}'s worker ended with status {self.process.wait()}")
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED)
        return json.loads(reply)

    def _schedule(self):
        threads = {}
        for thread in Path(f"/proc/{self.process.pid}/task").glob("*/schedstat"):
            running, waiting, _ = map(int, thread.read_text().split())
            threads[thread] = Counter(running=running, waiting=waiting)
        return threads

    @contextmanager
    def watched(self):
        """Adds up how long its busiest threads run, and how long they are ready but have no core.
        An idle one is woken with the process and then waits behind them, which delays nothing."""
        before = self._schedule()
        yield
        spent = [now - before.get(thread, Counter()) for thread, now in self._schedule().items()]
        spent.sort(key=lambda times: times["running"])
        self.scheduled += sum(spent[-self.threads :], Counter())


class Workers:
    """Starts each worker when it is first needed, and ends them all."""

    def __init__(self):
        self.started = {}

    def get(self, library, case, capped):
        shared = library in PEERS and case["binary"] != "rows"
        key = library, None if shared else case["binary"], case["one_thread"], capped
        if key not in self.started:
            self.started[key] = Worker(*key)
        return self.started[key]

    def waiting(self):
        """The share of each library's turns that its threads spent waiting for a core."""
        totals = {}
        for worker in self.started.values():
            totals.setdefault(worker.library, Counter()).update(worker.scheduled)
        return {name: spent["waiting"] / spent.total() for name, spent in totals.items() if spent}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.started.values():
            worker.process.kill()
            worker.process.wait()
