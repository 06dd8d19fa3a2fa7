"""The look that all figures share, and saving them."""

import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from boxscore.core.runtime.process_state import drawing_lock
from boxscore.render.style import FAINT, GREY, INK, font_files
from boxscore.render.tables import printable

_LONGEST_NAME = 24
_NOTE_WIDTH = 85


@contextmanager
def styled() -> Iterator[None]:
    """Figures must be both made and saved inside this."""
    settings: dict[Any, Any] = {
        "font.family": list(reversed(font_files())),
        "font.size": 9,
        "text.parse_math": False,  # a $ in a class name is a dollar
        "text.usetex": False,
        "text.color": INK,
        "axes.labelcolor": GREY,
        "axes.edgecolor": "#B8BFC9",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.titlelocation": "left",
        "axes.titlesize": 10,
        "grid.color": FAINT,
        "xtick.color": GREY,
        "ytick.color": GREY,
        "lines.linewidth": 1.7,
        "legend.frameon": False,
        "legend.fontsize": 8.5,
        "legend.title_fontsize": 8.5,
        "svg.hashsalt": "boxscore",  # the same figure gives the same bytes
        "svg.fonttype": "path",
        "pdf.fonttype": 42,
    }
    with drawing_lock, matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def short_names(names: Sequence[str]) -> list[str]:
    """Long names lose their middle, but for those that would then read alike."""
    whole, kept = list(map(printable, names)), _LONGEST_NAME // 2
    cut = [n if len(n) <= _LONGEST_NAME else f"{n[:kept]}…{n[1 - kept :]}" for n in whole]
    return [short if cut.count(short) == 1 else n for n, short in zip(whole, cut, strict=True)]


def new_axes(x_label: str = "", y_label: str = "", size: tuple[float, float] = (3.5, 3.0)) -> Axes:
    """The axes fill the figure. Labels and legend lie outside, and saving takes them in."""
    axes = Figure(size).add_axes((0, 0, 1, 1))
    axes.set(xlabel=x_label, ylabel=y_label)
    return axes


def unit_axes(x_label: str, y_label: str) -> Axes:
    axes = new_axes(x_label, y_label)
    axes.set(xlim=(0, 1.01), ylim=(0, 1.02))
    axes.grid(True)
    return axes


def legend_beside(axes: Axes, handles: Sequence[Artist], labels: Sequence[str], title: str) -> None:
    if not handles:
        axes.text(0.5, 0.5, "undefined for this data", ha="center", transform=axes.transAxes)
        return
    # Matplotlib would hide a label that starts with an underscore, so they are set afterwards.
    legend = axes.legend(
        handles,
        ["-"] * len(labels),
        title=title,
        loc="upper left",
        bbox_to_anchor=(1.02, 1),
        alignment="left",
        borderaxespad=0,
        handlelength=1.6,
        labelspacing=0.6,
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)


def note_below(axes: Axes, note: str) -> None:
    text = textwrap.fill(note, _NOTE_WIDTH)
    axes.text(0, -0.17, text, va="top", color=GREY, fontsize=8, transform=axes.transAxes)


def saved(axes: Axes, file_format: str) -> bytes:
    figure, out = axes.figure, io.BytesIO()
    assert isinstance(figure, Figure)
    undated: dict[str, dict[str, Any]] = {
        "svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]),
        "pdf": {"CreationDate": None},
    }
    figure.savefig(
        out, format=file_format, dpi=200, bbox_inches="tight", metadata=undated.get(file_format)
    )
    return out.getvalue()
