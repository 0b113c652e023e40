"""What a reader would find wrong with the text in a figure."""

from itertools import combinations
from unittest.mock import patch

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from objlens.report.style import style


def illegible(figure):
    """The labels that the figure's edge cuts off, and the pairs that lie on each other."""
    drawn, draw = {}, Text.draw

    def recording(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            drawn[text] = Text.get_window_extent(text, renderer).padded(-1)

    with style(), patch.object(Text, "draw", recording):
        FigureCanvasAgg(figure).draw()
    page = figure.bbox.padded(2)
    cut = (
        t for t, box in drawn.items() if not (page.contains(*box.min) and page.contains(*box.max))
    )
    pairs = (pair for pair in combinations(drawn, 2) if drawn[pair[0]].overlaps(drawn[pair[1]]))
    return [each.get_text() for each in cut] + [(a.get_text(), b.get_text()) for a, b in pairs]
