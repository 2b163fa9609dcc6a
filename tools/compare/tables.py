"""Turns timings into ratios, and lays them out as tables."""

import math
import statistics
from dataclasses import dataclass

# The peers that a section's ratio is taken against, if not NumPy and PyTorch.
RIVALS = {"fused": ["torch.compile", "JAX"], "small": ["ndarray", "ndarray (dyn)"]}
RIVALS["rows"] = RIVALS["fused_rows"] = ["PyTorch", "torch.compile"]
# No rival has these, and its stand-ins would flatter the mean.
COMPOSED = {"exp10": "a power of 10", "sincos": "`sin`, then `cos`"}


@dataclass
class Table:
    name: str
    heading: str
    note: str
    columns: list
    lines: list


class Row:
    """One case's results."""

    def __init__(self, saved):
        case = saved["case"]
        self.section, self.name, self.dtype = case["section"], case["name"], case["dtype"]
        self.title, self.form, self.count = case["title"], case["form"], math.prod(case["shape"])
        self.shape = case["shape"]
        self.capped, self.libraries, self.heap = saved["capped"], saved["libraries"], saved["heap"]
        self.errors = saved.get("errors", {})
        own = saved["seconds"].get("opsmith", {})
        self.forms = {form: statistics.median(times) for form, times in own.items()}
        self.seconds = {
            library: min(map(statistics.median, forms.values()))
            for library, forms in saved["seconds"].items()
        }
        rivals = RIVALS.get(self.section, ["NumPy", "PyTorch"])
        times = [self.seconds[rival] for rival in rivals if rival in self.seconds]
        self.ratio = min(times) / self.seconds["opsmith"] if times else None

    def cells(self, unit, libraries=None):
        """Each library's time in `unit` seconds, and the ratio."""
        times = [self.seconds.get(library) for library in libraries or self.libraries]
        times = [figure(time / unit) if time else "" for time in times]
        return [*times, f"{self.ratio:.2f}" if self.ratio else ""]


def figure(value):
    """Three significant digits, with no exponent."""
    return f"{value:.{max(0, 2 - math.floor(math.log10(value)))}f}"


def size(count):
    return f"{round(count / 2**20)}M" if count > 10**6 else str(count)


def grouped(rows, key):
    groups = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def _columns(libraries, unit, *first):
    return [*first, *(f"{library}, {unit}" for library in libraries), "ratio"]


def _maths_groups(rows):
    tier = lambda row: "fast" if row.section == "fast" else "standard"
    group = lambda row: (tier(row), row.dtype, "AVX2" if row.capped else "best")
    return grouped(rows, group).items()


def maths_summary(rows):
    lines = []
    for group, members in _maths_groups(row for row in rows if row.name not in COMPOSED):
        mean = statistics.geometric_mean(row.ratio for row in members)
        worst = min(members, key=lambda row: row.ratio)
        lines.append([*group, str(len(members)), f"{mean:.2f}", worst.title, f"{worst.ratio:.2f}"])
    composed = " and ".join(f"`{name}` (timed as {how})" for name, how in COMPOSED.items())
    note = "Speed over the faster of NumPy and PyTorch, on 65,536 elements and one thread."
    note += f" Neither has {composed}, which this table leaves out."
    columns = ["tier", "dtype", "instruction set", "ops", "geometric mean", "slowest", "its ratio"]
    yield Table("maths-means", "Maths functions and activations", note, columns, lines)


def _error(ulps):
    return "" if ulps is None else f"{ulps:.1f}" if ulps < 1000 else f"{ulps:.0e}"


def maths(rows):
    libraries = list(dict.fromkeys(library for row in rows for library in row.libraries))
    lines = []
    for (_, *group), members in _maths_groups(rows):
        for row in members:
            *times, ratio = row.cells(1e-9 * row.count, libraries)
            pairs = zip(times, (_error(row.errors.get(library)) for library in libraries))
            lines.append([row.title, *group, ratio, *(cell for pair in pairs for cell in pair)])
    note = "Nanoseconds an element, and the largest error that was sampled. The ratio is speed over"
    note += " the faster of NumPy and PyTorch."
    columns = ["op", "dtype", "instruction set", "ratio"]
    columns += [f"{library}, {unit}" for library in libraries for unit in ("ns", "ULP")]
    yield Table("maths", "Each function", note, columns, lines)


def awkward(rows):
    ordinary, *kinds = rows[0].forms
    lines = [
        [row.title, row.dtype, figure(row.forms[ordinary] / row.count * 1e9)]
        + [f"{row.forms[kind] / row.forms[ordinary]:.1f}" for kind in kinds]
        for row in rows
    ]
    note = "The time with a third of each input at one value, over that on ordinary values. Far is"
    note += " 200.5 in f32 and 2000.5 in f64, and subnormal exp is -95 or -720."
    yield Table("awkward", "Awkward data", note, ["op", "dtype", "ordinary, ns", *kinds], lines)


def sums(rows):
    lines = [
        [row.title, *(figure(time * 1e3) for time in row.forms.values())]
        + [f"{row.forms['summed'] / row.forms['contiguous']:.1f}", str(row.heap["extra_bytes"])]
        for row in rows
    ]
    note = "`mul_backward` on all threads, and the same with its second input written out in full."
    columns = ["shapes", "summed, ms", "contiguous, ms", "summed over contiguous", "scratch, bytes"]
    yield Table("sums", "Sums over broadcast axes", note, columns, lines)


def casts(rows):
    targets = list(rows[0].forms)[::2]
    cell = lambda row, to: f"{row.forms[to] / row.count * 1e9:.2f} ({row.forms[to + ' by f32'] / row.forms[to]:.1f}x)"
    lines = [[row.title, *(cell(row, to) for to in targets)] for row in rows]
    note = "Nanoseconds an element on one thread, and the speed over two casts by way of f32."
    yield Table("casts", "Casts", note, ["from", *(f"to {to}" for to in targets)], lines)


def _milliseconds(heading, rivals, rows):
    note = f"Milliseconds a call, on all threads. The ratio is speed over the faster of {rivals}."
    note += " candle always returns a new tensor."
    lines = [[row.title, size(row.count), *row.cells(1e-3)] for row in rows]
    columns = _columns(rows[0].libraries, "ms", "work", "elements")
    return Table(rows[0].section, heading, note, columns, lines)


def fused(rows):
    yield _milliseconds("Fused ops", "torch.compile and JAX", rows)


def _with_mean(rows, heading, note, first, cells):
    """Microseconds, after each row's own `cells`."""
    lines = [
        [*cells(row), *row.cells(1e-6)]
        for members in grouped(rows, lambda row: row.name).values()
        for row in members
    ]
    columns = _columns(rows[0].libraries, "us", *first)
    mean = statistics.geometric_mean(row.ratio for row in rows)
    lines.append(["geometric mean", *[""] * (len(columns) - 2), f"{mean:.2f}"])
    return Table(rows[0].section.replace("_", "-"), heading, note, columns, lines)


def _by_shape(rows, heading, rivals):
    note = "Microseconds a call, on all threads, over the last axis and into new tensors."
    note += f" The ratio is speed over {rivals}."
    cells = lambda row: [row.title, row.dtype, str(row.shape)]
    return _with_mean(rows, heading, note, ["work", "dtype", "shape"], cells)


def row_ops(rows):
    rivals = "the faster of PyTorch and torch.compile. Their backward passes use what their"
    rivals += " forward ones saved. opsmith's start from the inputs, or softmax's output"
    yield _by_shape(rows, "Row ops", rivals)


def fused_rows(rows):
    yield _by_shape(rows, "Fused row ops", "torch.compile")


def layouts(rows):
    yield _milliseconds("Layouts and dtypes", "NumPy and PyTorch", rows)


def permuted(rows):
    note = "Microseconds for `relu` of a view, on all threads, into a row-major tensor. The ratio is"
    note += " speed over the faster of NumPy and PyTorch."
    yield _with_mean(rows, "Axes out of order", note, ["view"], lambda row: [row.title])


def large(rows):
    yield _milliseconds("Large tensors", "NumPy and PyTorch", rows)
    by_form, lines = {row.form: row for row in rows}, []
    if existing := by_form.get("into"):
        for library, work, moved in ("opsmith", "opsmith's `add`", 12), ("copy", "A plain copy", 8):
            if seconds := existing.seconds.get(library):
                bandwidth = figure(moved * existing.count / seconds / 1e9)
                lines.append([f"{work}, in GB/s read and written", bandwidth])
        if new := by_form.get("new"):
            cost = new.seconds["opsmith"] / existing.seconds["opsmith"]
            title = "opsmith's time for a new tensor over an existing one"
            lines.append([title, f"{cost:.2f}"])
    yield Table("bandwidth", "", "", ["quantity", "measured"], lines)


def small(rows):
    note = "Nanoseconds a call, on one thread. The ratio is speed over the faster of ndarray's"
    note += " `Array1` and `ArrayD` (dyn), which has its axes at run time, as a tensor does."
    lines = [[row.title, *row.cells(1e-9), str(row.heap["allocations"])] for row in rows]
    columns = [*_columns(rows[0].libraries, "ns", "work"), "opsmith's allocations"]
    yield Table("small", "16 elements", note, columns, lines)


def heap(rows):
    lines = []
    for title, members in grouped(rows, lambda row: row.title).items():
        lines.append([title, *(str(row.heap["extra_bytes"]) for row in members)])
    note = "The peak of opsmith's heap during a call, in bytes, beyond the tensor that it returns."
    sizes = [f"{size(row.count)} elements, bytes" for row in members]
    yield Table("heap", "Memory", note, ["work", *sizes], lines)


def scaling(rows):
    lines = []
    for title, members in grouped(rows, lambda row: row.title).items():
        times = [row.seconds["opsmith"] / row.count * 1e9 for row in members]
        lines.append([title, *map(figure, times), f"{max(times) / min(times):.2f}"])
    columns = ["work", *(f"{size(row.count)}, ns" for row in members), "most over least"]
    note = "opsmith's nanoseconds an element, on all threads."
    yield Table("scaling", "Time and size", note, columns, lines)


def tables(rows):
    sections = grouped(rows, lambda row: "maths" if row.section == "fast" else row.section)
    in_order = fused, fused_rows, large, layouts, permuted, sums, casts, small, heap, scaling, maths, awkward
    makers = [("maths", maths_summary), *((make.__name__, make) for make in in_order)]
    makers.insert(2, ("rows", row_ops))
    made = (table for name, make in makers if name in sections for table in make(sections[name]))
    return [table for table in made if table.lines]
