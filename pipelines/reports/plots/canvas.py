"""A figure to draw on, with no global state, so that any thread or worker can."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LONGEST_NAME = 40


@contextmanager
def drawing(png: io.BytesIO, width: float, height: float) -> Iterator[Figure]:
    import matplotlib
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    with matplotlib.rc_context({"text.parse_math": False, "font.size": 9}):  # a label may hold a $
        figure = Figure((width, height), dpi=90, layout="constrained")
        canvas = FigureCanvasAgg(figure)
        yield figure
        canvas.print_png(png)  # `savefig` would draw it all twice


def short(names: Iterable[object]) -> list[str]:
    return [str(name)[:LONGEST_NAME] for name in names]
