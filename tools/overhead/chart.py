#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Draw the manual's chart, as SVG, from the lines of measure.sh on standard input."""

import sys
from html import escape

SHOWN = [
    "kpmc, disabled",
    "kpmc, sampled out",
    "ktime_get_ns() twice",
    "kpmc, 2 events, serialized",
    "kpmc, 4 events, serialized",
    "pmu->read(), 2 events",
    "ftrace, function graph",
    "kpmc, attached",
    "bpftrace, kfunc",
    "perf_event_read_value(), 2 events",
    "bpftrace, kprobe",
]
LABELS, BARS, ROW, TOP = 240, 440, 24, 40


def draw(costs: dict[str, float]) -> str:
    scale = BARS / max(costs.values())
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{LABELS + BARS + 60}" '
             f'height="{TOP + ROW * len(costs) + 8}" font-family="sans-serif" font-size="13">',
             '<rect width="100%" height="100%" fill="white"/>',
             '<text x="8" y="22" font-weight="bold">'
             'Instructions added to each measured call (emulated arm64)</text>']
    for row, (name, cost) in enumerate(sorted(costs.items(), key=lambda item: item[1])):
        y = TOP + ROW * row
        width = max(cost * scale, 1)
        colour = "#1a73b8" if name.startswith("kpmc") else "#a0a6ad"
        parts += [f'<text x="{LABELS - 8}" y="{y + 13}" text-anchor="end">{escape(name)}</text>',
                  f'<rect x="{LABELS}" y="{y}" width="{width:.0f}" height="17" fill="{colour}"/>',
                  f'<text x="{LABELS + width + 6:.0f}" y="{y + 13}">{cost:,.0f}</text>']
    return "\n".join([*parts, "</svg>"])


def main() -> None:
    rows = (line.rstrip("\n").split("\t") for line in sys.stdin)
    print(draw({row[0]: float(row[1]) for row in rows if row[0] in SHOWN}))


if __name__ == "__main__":
    main()
