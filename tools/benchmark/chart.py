"""Panels of bars side by side, as SVG."""

from html import escape

Panel = dict[str, float]  # a ratio for each workload

# There is no background, so each colour must stand out from both white and black.
INK, COLOURS = "#757d87", ("#2f81e8", "#cf6f1b")
LABEL_WIDTH, PANEL_WIDTH, LONGEST_BAR, TOP, LINE, BAR = 150, 320, 250, 36, 26, 16


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def draw_panel(title: str, panel: Panel, names: list[str], left: int, colour: str) -> list[str]:
    scale, bottom = LONGEST_BAR / max(1, *panel.values()), TOP + LINE * len(names)
    shapes = [text(left, TOP - 14, title, f'font-weight="bold" fill="{colour}"')]
    for name, value in panel.items():
        top = TOP + LINE * names.index(name) + (LINE - BAR) / 2
        shapes.append(f'<rect x="{left}" y="{top}" width="{value * scale:.1f}" height="{BAR}" fill="{colour}"/>')
        shapes.append(text(left + max(value, 1) * scale + 6, top + BAR - 3, f"{value:.2f}×"))
    level = left + scale
    shapes.append(f'<path d="M{level:.1f} {TOP}V{bottom}" stroke="{INK}" stroke-width="1.5" stroke-dasharray="4 3"/>')
    return [*shapes, text(level, bottom + 16, "1×", 'text-anchor="middle"')]


def draw(panels: dict[str, Panel]) -> str:
    names = sorted({name for panel in panels.values() for name in panel})
    width, height = LABEL_WIDTH + PANEL_WIDTH * len(panels), TOP + LINE * len(names) + 24
    shapes = [text(LABEL_WIDTH - 10, TOP + LINE * i + 18, name, 'text-anchor="end"') for i, name in enumerate(names)]
    for i, (title, panel) in enumerate(panels.items()):
        shapes += draw_panel(title, panel, names, LABEL_WIDTH + PANEL_WIDTH * i, COLOURS[i])
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" fill="{INK}">'
    return "\n".join([opening, f"<title>{escape('; '.join(panels))}</title>", *shapes, "</svg>\n"])
