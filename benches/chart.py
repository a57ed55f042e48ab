#!/usr/bin/env python3
"""Draws docs/performance.svg from the two tables of kernels in docs/performance.md."""

from __future__ import annotations

from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
ROW_HEIGHT, TOP, NAME_WIDTH, PANEL_WIDTH, GAP = 18, 48, 110, 300, 50


def column(heading: str) -> dict[str, float]:
    """Each kernel's figure in the column with this heading."""
    tables = (block.splitlines() for block in (DOCS / "performance.md").read_text().split("\n\n"))
    header, _, *rows = next(lines for lines in tables if f"| {heading} |" in lines[0])
    position = header.split("|").index(f" {heading} ")
    cells = (row.split("|") for row in rows if not row.startswith("| **"))
    return {cell[1].strip(): float(cell[position].strip(" x")) for cell in cells}


def panel(left: int, title: str, figures: list[float], unit: str, colour: str) -> list[str]:
    """A bar for each figure, and a line where the peer stands."""
    scale = PANEL_WIDTH / max(figures)
    parts = [f'<text x="{left}" y="24" font-weight="bold">{title}</text>']
    for row, figure in enumerate(figures):
        y, width = TOP + row * ROW_HEIGHT, figure * scale
        parts.append(f'<rect x="{left}" y="{y - 11}" width="{width:.0f}" height="13" fill="{colour}"/>')
        parts.append(f'<text x="{left + max(width, scale) + 5:.0f}" y="{y}">{unit.format(figure)}</text>')
    parts.append(f'<path d="M{left + scale:.0f} {TOP - 16}v{len(figures) * ROW_HEIGHT + 4}" stroke="#222"/>')
    return parts


def main() -> None:
    speeds, times = column("LLVM / Warpline"), column("PTX")
    width, height = NAME_WIDTH + 2 * (PANEL_WIDTH + GAP), TOP + len(speeds) * ROW_HEIGHT
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12">',
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
        *(f'<text x="{NAME_WIDTH - 8}" y="{TOP + row * ROW_HEIGHT}" text-anchor="end">{name}</text>' for row, name in enumerate(speeds)),
        *panel(NAME_WIDTH, "Compile speed over LLVM's (longer is better)", list(speeds.values()), "{:.0f}x", "#4c8fd6"),
        *panel(NAME_WIDTH + PANEL_WIDTH + GAP, "Kernel time over NVRTC's (shorter is better)", [times[name] for name in speeds], "{:.2f}", "#58b083"),
        "</svg>",
    ]
    (DOCS / "performance.svg").write_text("\n".join(parts) + "\n")


if __name__ == "__main__":
    main()
