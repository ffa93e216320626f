"""Draws compile times against code size, on logarithmic axes."""

import math

Points = list[tuple[float, float]]  # guest words, and microseconds

LEFT, RIGHT, TOP, BOTTOM = 64, 616, 40, 290


def label_time(microseconds: int) -> str:
    return f"{microseconds // 1000:,} ms" if microseconds >= 1000 else f"{microseconds} µs"


def draw_chart(peer: Points, ours: Points) -> str:
    words, times = zip(*peer, *ours)
    columns, rows = (
        range(math.floor(math.log10(min(values))), math.floor(math.log10(max(values))) + 2) for values in (words, times)
    )

    def x(value: float) -> int:
        return round(LEFT + (RIGHT - LEFT) * (math.log10(value) - columns[0]) / (len(columns) - 1))

    def y(value: float) -> int:
        return round(BOTTOM - (BOTTOM - TOP) * (math.log10(value) - rows[0]) / (len(rows) - 1))

    def text(left: int, baseline: int, anchor: str, label: str, colour: str = "#333") -> str:
        return f'<text x="{left}" y="{baseline}" text-anchor="{anchor}" fill="{colour}">{label}</text>'

    grid = [f"M{x(10**n)} {TOP}V{BOTTOM}" for n in columns] + [f"M{LEFT} {y(10**n)}H{RIGHT}" for n in rows]
    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" width="640" height="334" font-family="sans-serif" font-size="12">',
        '<rect width="640" height="334" fill="#fff"/>',
        f'<path d="{"".join(grid)}" stroke="#ddd"/>',
        text(LEFT, 24, "start", "Time to compile one request"),
        text((LEFT + RIGHT) // 2, 326, "middle", "Guest words"),
        *(text(x(10**n), BOTTOM + 16, "middle", f"{10**n:,}") for n in columns),
        *(text(LEFT - 6, y(10**n) + 4, "end", label_time(10**n)) for n in rows),
    ]
    for name, points, colour, right in ("Peer", peer, "#c25a00", RIGHT - 80), ("shaderd", ours, "#0067b1", RIGHT):
        dots = "".join(sorted({f"M{x(size)} {y(time)}h0" for size, time in points}))
        parts.append(f'<path d="{dots}" stroke="{colour}" stroke-width="5" stroke-linecap="round" opacity=".7"/>')
        parts.append(text(right, 24, "end", f"● {name}", colour))
    return "\n".join([*parts, "</svg>\n"])
