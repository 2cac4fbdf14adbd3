"""Draws times as a bar chart in SVG."""

from html import escape

from harness import quantity

WIDTH, LABELS, BARS, LINE = 760, 250, 420, 24


def bar_chart(title: str, seconds: dict[str, float]) -> str:
    """Bars whose label starts with icebergfs stand out. The scale is linear, from zero."""
    height = LINE * (len(seconds) + 2)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" role="img"',
        ' font-family="sans-serif" font-size="13" fill="#1f2328">',
        f"<title>{escape(title)}</title>",
        f'<rect width="{WIDTH}" height="{height}" fill="#fff"/>',
        f'<text x="12" y="{LINE}" font-weight="bold">{escape(title)}</text>',
    ]
    for row, (label, value) in enumerate(sorted(seconds.items(), key=lambda item: item[1]), start=2):
        length, y = max(1, BARS * value / max(seconds.values())), row * LINE + 4
        colour = "#0969da" if label.startswith("icebergfs") else "#afb8c1"
        lines += [
            f'<text x="{LABELS - 8}" y="{y}" text-anchor="end">{escape(label)}</text>',
            f'<rect x="{LABELS}" y="{y - 13}" width="{length:.1f}" height="17" fill="{colour}"/>',
            f'<text x="{LABELS + length + 6:.1f}" y="{y}">{quantity(value, "s")}</text>',
        ]
    return "\n".join([*lines, "</svg>\n"])
