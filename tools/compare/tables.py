"""Turns timings into ratios, holds those to their targets, and lays them out as tables."""

import math
import statistics
from dataclasses import dataclass

# The peers that a section's target is set against, if not NumPy and PyTorch.
RIVALS = {"fused": ["torch.compile", "JAX"], "small": ["ndarray", "ndarray (dyn)"]}
RIVALS["rows"] = ["PyTorch", "torch.compile"]
# The least speed over the fastest rival, by section or by section and name.
TARGETS = {
    "maths": 0.8,
    "fused": 1.5,
    ("large", "add_into"): 1.2,
    ("layouts", "transposed"): 3.0,
    ("layouts", "short_rows"): 3.0,
    "layouts": 1.0,
    "small": 1.0,
}
MATHS_MEAN = 1.5
NEW_OVER_EXISTING = 1.4
# The slowest size's time for an element over the fastest's, up to which the time counts as flat.
FLAT = 1.15
# How much more heap a call may take on more elements, since sharing it among threads allocates.
HEAP_SLACK = 4096
# No rival has these, and its stand-ins would flatter the mean.
COMPOSED = {"exp10": "a power of 10", "sincos": "`sin`, then `cos`"}


@dataclass
class Table:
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
        self.seconds = {
            library: min(map(statistics.median, forms.values()))
            for library, forms in saved["seconds"].items()
        }
        rivals = RIVALS.get(self.section, ["NumPy", "PyTorch"])
        times = [self.seconds[rival] for rival in rivals if rival in self.seconds]
        self.ratio = min(times) / self.seconds["opsmith"] if times else None
        self.target = TARGETS.get((self.section, self.name), TARGETS.get(self.section))

    def cells(self, unit):
        """Each library's time in `unit` seconds, the ratio, the target, and whether it is met."""
        times = [self.seconds.get(library) for library in self.libraries]
        times = [figure(time / unit) if time else "" for time in times]
        if self.ratio is None or self.target is None:
            return [*times, f"{self.ratio:.2f}" if self.ratio else "", "", ""]
        return [*times, *at_least(self.ratio, self.target)]


def figure(value):
    """Three significant digits, with no exponent."""
    return f"{value:.{max(0, 2 - math.floor(math.log10(value)))}f}"


def size(count):
    return f"{round(count / 2**20)}M" if count > 10**6 else str(count)


def verdict(met):
    return "yes" if met else "**no**"


def at_least(value, target):
    return [f"{value:.2f}", f"≥ {target}", verdict(value >= target)]


def at_most(value, target):
    return [f"{value:.2f}", f"≤ {target}", verdict(value <= target)]


def grouped(rows, key):
    groups = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def _columns(row, *first):
    return [*first, *row.libraries, "ratio", "target", "met"]


def _maths_groups(rows):
    name = lambda row: f"{row.dtype}, {'capped at AVX2' if row.capped else 'best instruction set'}"
    return grouped(rows, name).items()


def maths_summary(rows):
    lines = []
    for group, members in _maths_groups(row for row in rows if row.name not in COMPOSED):
        mean = statistics.geometric_mean(row.ratio for row in members)
        worst = min(members, key=lambda row: row.ratio)
        cells = [*at_least(mean, MATHS_MEAN), worst.title, *at_least(worst.ratio, worst.target)]
        lines.append([group, str(len(members)), *cells])
    composed = " and ".join(f"`{name}` (timed as {how})" for name, how in COMPOSED.items())
    note = "Speed over the faster of NumPy and PyTorch, on 65,536 elements and one thread."
    note += f" Neither has {composed}, which this table leaves out."
    columns = ["", "ops", "geometric mean", "target", "met", "slowest", "ratio", "target", "met"]
    yield Table("Maths functions and activations", note, columns, lines)


def maths(rows):
    for group, members in _maths_groups(rows):
        lines = [[row.title, *row.cells(1e-9 * row.count)] for row in members]
        note = "Nanoseconds an element. The ratio is speed over the faster of NumPy and PyTorch."
        yield Table(f"Each function: {group}", note, _columns(members[0], "op"), lines)


def _milliseconds(heading, rivals, rows):
    note = f"Milliseconds a call, on all threads. The ratio is speed over the faster of {rivals}."
    note += " candle always returns a new tensor."
    lines = [[row.title, size(row.count), *row.cells(1e-3)] for row in rows]
    return Table(heading, note, _columns(rows[0], "work", "elements"), lines)


def fused(rows):
    yield _milliseconds("Fused ops", "torch.compile and JAX", rows)


def row_ops(rows):
    note = "Microseconds a call, on all threads, over the last axis and into new tensors. The ratio"
    note += " is speed over the faster of PyTorch and torch.compile. Their backward passes use what"
    note += " their forward ones saved. opsmith's start from the inputs, or softmax's output."
    lines = [
        [row.title, row.dtype, str(row.shape), *row.cells(1e-6)[:-2]]
        for members in grouped(rows, lambda row: row.name).values()
        for row in members
    ]
    columns = ["work", "dtype", "shape", *rows[0].libraries, "ratio"]
    mean = statistics.geometric_mean(row.ratio for row in rows)
    lines.append(["geometric mean", *[""] * (len(columns) - 2), f"{mean:.2f}"])
    yield Table("Row ops", note, columns, lines)


def layouts(rows):
    yield _milliseconds("Layouts and dtypes", "NumPy and PyTorch", rows)


def large(rows):
    yield _milliseconds("Large tensors", "NumPy and PyTorch", rows)
    by_form, lines = {row.form: row for row in rows}, []
    if existing := by_form.get("into"):
        for library, work, moved in ("opsmith", "opsmith's `add`", 12), ("copy", "A plain copy", 8):
            if seconds := existing.seconds.get(library):
                bandwidth = figure(moved * existing.count / seconds / 1e9)
                lines.append([f"{work}, in GB/s read and written", bandwidth, "", ""])
        if new := by_form.get("new"):
            cost = new.seconds["opsmith"] / existing.seconds["opsmith"]
            title = "opsmith's time for a new tensor over an existing one"
            lines.append([title, *at_most(cost, NEW_OVER_EXISTING)])
    yield Table("", "", ["", "measured", "target", "met"], lines)


def small(rows):
    note = "Nanoseconds a call, on one thread. The ratio is speed over the faster of ndarray's"
    note += " `Array1` and `ArrayD` (dyn), which has its axes at run time, as a tensor does."
    lines = []
    for row in rows:
        allocations = row.heap["allocations"]
        judged = ["", ""] if row.form == "new" else ["0", verdict(allocations == 0)]
        lines.append([row.title, *row.cells(1e-9), str(allocations), *judged])
    columns = [*_columns(rows[0], "work"), "allocations", "target", "met"]
    yield Table("16 elements", note, columns, lines)


def heap(rows):
    lines = []
    for title, members in grouped(rows, lambda row: row.title).items():
        extra = [row.heap["extra_bytes"] for row in members]
        judged = ["no growth", verdict(extra[-1] <= extra[0] + HEAP_SLACK)]
        if members[0].name == "snake_backward":
            judged = ["partial sums", ""]
        lines.append([title, *(f"{peak:,}" for peak in extra), *judged])
    note = "The peak of opsmith's heap during a call, in bytes, beyond the tensor that it returns."
    note += f" Up to {HEAP_SLACK:,} more on the larger size isn't growth."
    sizes = [f"{size(row.count)} elements" for row in members]
    yield Table("Memory", note, ["work", *sizes, "target", "met"], lines)


def scaling(rows):
    lines = []
    for title, members in grouped(rows, lambda row: row.title).items():
        times = [row.seconds["opsmith"] / row.count * 1e9 for row in members]
        lines.append([title, *map(figure, times), *at_most(max(times) / min(times), FLAT)])
    columns = ["work", *(size(row.count) for row in members), "most over least", "target", "met"]
    note = "opsmith's nanoseconds an element, on all threads."
    yield Table("Time and size", note, columns, lines)


def tables(rows):
    sections = grouped(rows, lambda row: row.section)
    in_order = fused, large, layouts, small, heap, scaling, maths
    makers = [("maths", maths_summary), *((make.__name__, make) for make in in_order)]
    makers.insert(2, ("rows", row_ops))
    made = (table for name, make in makers if name in sections for table in make(sections[name]))
    return [table for table in made if table.lines]
