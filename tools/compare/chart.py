"""Draws every ratio as a dot on a logarithmic scale. The same results give the same bytes."""

import math
import re
from html import escape

from tables import grouped, size

WIDTH, TOP, STEP = 880, 64, 14
LABEL, PLOT = 110, 300
LOWEST, HIGHEST = 1 / 8, 32
COLOURS = {"f32": "#0b66c3", "f64": "#d9730d", "bf16": "#2b8a3e"}
STYLE = (
    "text{font:11px sans-serif;fill:#222}.h{font-size:13px;font-weight:bold}.b{font-weight:bold}"
    ".e{text-anchor:end}.m{text-anchor:middle}"
)
GROUPS = {
    "fused": "Fused, over torch.compile and JAX",
    "rows": "Row ops, over PyTorch and torch.compile",
    "fused_rows": "Fused row ops, over torch.compile",
    "permuted": "Permuted views, over NumPy and PyTorch",
    "large": "Large, over NumPy and PyTorch",
    "layouts": "Layouts, over NumPy and PyTorch",
    "small": "16 elements, over ndarray",
}


def _text(x, y, words, style=""):
    style = f' class="{style}"' if style else ""
    return f'<text x="{x:.0f}" y="{y + 4:.0f}"{style}>{escape(words.replace("`", ""))}</text>'


def _line(x1, y1, x2, y2, colour):
    return f'<path d="M{x1:.0f} {y1:.0f}L{x2:.0f} {y2:.0f}" stroke="{colour}"/>'


def _dot(x, y, colour, hollow=False):
    fill = "none" if hollow else colour
    return f'<circle cx="{x:.0f}" cy="{y:.0f}" r="3" stroke="{colour}" fill="{fill}"/>'


def _position(left, ratio):
    """A ratio beyond the scale is drawn at its end."""
    ratio = min(max(ratio, LOWEST), HIGHEST)
    return left + PLOT * math.log(ratio / LOWEST) / math.log(HIGHEST / LOWEST)


def _panel(left, top, heading, lines, step):
    """`lines` gives each label's rows."""
    bottom = top + step * len(lines)
    yield _text(left, top - 26, heading, "b")
    for power in range(round(math.log2(LOWEST)), round(math.log2(HIGHEST)) + 1):
        x = _position(left, 2**power)
        yield _line(x, top - 4, x, bottom, "#ddd" if power else "#222")
        yield _text(x, top - 11, f"{2**power}x" if power >= 0 else f"1/{2**-power}", "m")
    for index, (label, rows) in enumerate(lines.items()):
        y = top + step * (index + 0.5)
        yield _text(left - 8, y, label, "e")
        yield _line(left, y, left + PLOT, y, "#eee")
        for row in rows:
            colour = COLOURS[row.dtype] if row.section in ("maths", "fast", "rows", "fused_rows") else "#222"
            yield _dot(_position(left, row.ratio), y, colour, row.capped)


def _legend(x, y, has_capped):
    entries = [(dtype, colour, False) for dtype, colour in COLOURS.items()]
    for words, colour, hollow in entries + [("capped at AVX2", "#222", True)] * has_capped:
        yield _dot(x, y, colour, hollow)
        yield _text(x + 8, y, words)
        x += 52


def _label(row, counted):
    title = re.sub(r"into an? | tensor| of \[.*", "", row.title)
    return f"{title}, {size(row.count)}" if counted else title


def svg(rows):
    sections = grouped((row for row in rows if row.ratio), lambda row: row.section)
    maths = grouped(sections["maths"] + sections["fast"], lambda row: row.title)
    parts = [_text(12, 14, "opsmith's speed over the faster peer: right of 1x is faster", "h")]
    parts += _legend(WIDTH - 330, 14, any(row.capped for row in rows))
    parts += _panel(LABEL, TOP, "One thread, over NumPy and PyTorch", maths, STEP)
    top, step = TOP, STEP
    for section, heading in GROUPS.items():
        counted = section in ("large", "layouts")
        lines = grouped(sections[section], lambda row: _label(row, counted))
        parts += _panel(WIDTH - PLOT - 16, top, heading, lines, step)
        top += step * len(lines) + 48
    height = max(TOP + STEP * len(maths), top - 48) + 12
    frame = f'viewBox="0 0 {WIDTH} {height}" width="{WIDTH}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>',
            f'<style>{STYLE}</style><rect width="100%" height="100%" fill="#fff"/>',
            *parts,
            "</svg>\n",
        ]
    )
