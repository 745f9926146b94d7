"""A plot of a few lines, for the docs."""

import numpy as np
from PIL import Image, ImageDraw

COLOURS = ("#d9822b", "#2f7fd9", "#2e9959")


def line_plot(path, lines, ticks, y_step, title, x_title):
    """`lines` maps a name to its xs and ys, and `ticks` an x to its label. Drawn at twice the size, to be smooth."""
    image = Image.new("RGB", (1280, 760), "white")
    draw, top = ImageDraw.Draw(image), np.ceil(max(max(ys) for _, ys in lines.values()) / y_step) * y_step

    def place(x, y):
        return 150 + 1050 * (x - min(ticks)) / (max(ticks) - min(ticks)), 640 - 560 * y / top

    def write(x, y, text, anchor, colour="black"):
        draw.text((x, y), text, colour, font_size=26, anchor=anchor)

    for level in np.arange(0, top + y_step / 2, y_step):
        height = place(0, level)[1]
        draw.line([130, height, 1220, height], "#ddd", 2)
        write(115, height, f"{level:.2f}", "rm")
    for x, label in ticks.items():
        write(place(x, 0)[0], 660, label, "mt")
    for row, ((name, line), colour) in enumerate(zip(lines.items(), COLOURS, strict=False)):
        draw.line(list(map(place, *line)), colour, 6, "curve")
        write(1200, 110 + 36 * row, name, "rm", colour)
    write(40, 30, title, "lm")
    write(675, 715, x_title, "mt")
    path.parent.mkdir(parents=True, exist_ok=True)
    image.reduce(2).save(path)
