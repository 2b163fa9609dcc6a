"""Prints results. Those of a full run also go in docs/performance/ and the chart."""

import json
import sys
from pathlib import Path

import chart
from tables import Row, tables

DATA = Path(__file__).resolve().parents[2] / "docs/performance"
CHART = DATA.with_suffix(".svg")


def setting(results):
    machine = results["machine"]
    listed = lambda items, glue: glue.join(f"{name} {value}" for name, value in items.items())
    yield "processor", f"{machine['processor']}, {listed(machine['caches'], ', ')}"
    yield "all threads", str(machine["threads"])
    yield "transparent huge pages", machine["huge_pages"]
    yield "versions", listed(machine["versions"], ", ")
    for isa, name in ("best", "best instruction set"), ("avx2", "capped at AVX2"):
        if used := machine["isas"][isa]:
            yield name, "; ".join(f"{part}: {used[part]}" for part in used)
    yield "each time", f"the median of {results['turns']} turns, in the library's fastest form"


def _markdown_table(columns, lines):
    lines = [columns, ["---"] * len(columns), *lines]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def markdown(results, rows):
    blocks = [_markdown_table(["setting", "value"], setting(results))]
    for table in tables(rows):
        blocks += [f"### {table.heading}", table.note] if table.heading else []
        blocks.append(_markdown_table(table.columns, table.lines))
    return "\n\n".join(blocks)


def show(results, rows):
    for name, value in setting(results):
        print(f"{name}: {value}")
    for table in tables(rows):
        if table.heading:
            print(f"\n{table.heading}. {table.note}".replace("`", ""))
        plain = lambda cell: cell.replace("`", "")
        lines = [list(map(plain, line)) for line in [table.columns, *table.lines]]
        first, *widths = (max(map(len, column)) for column in zip(*lines))
        for label, *cells in lines:
            print("  ".join([label.ljust(first), *map(str.rjust, cells, widths)]).rstrip())


def _write_data(name, columns, lines):
    text = "".join("\t".join(cells) + "\n" for cells in [columns, *lines])
    (DATA / f"{name}.tsv").write_text(text.replace("`", ""), "utf-8")


def publish(results, as_markdown=False):
    rows = list(map(Row, results["rows"]))
    if as_markdown:
        print(markdown(results, rows))
    else:
        show(results, rows)
    shares = ", ".join(f"{library} {share:.0%}" for library, share in results["waiting"].items())
    print(f"\nWaiting for a core, which should be little on a quiet machine: {shares}")
    if not results["full"]:
        return
    DATA.mkdir(exist_ok=True)
    _write_data("setting", ["setting", "value"], setting(results))
    for table in tables(rows):
        _write_data(table.name, table.columns, table.lines)
    CHART.write_text(chart.svg(rows), "utf-8")
    print(f"Wrote {DATA} and its chart. Check docs/performance.md and README.md against them.")


if __name__ == "__main__":
    publish(json.loads(Path(sys.argv[1]).read_text()))
