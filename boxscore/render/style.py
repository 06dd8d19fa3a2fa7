"""Colours and fonts of everything that is drawn."""

from functools import cache

# Okabe and Ito's colours, which stay apart under colour blindness; yellow gave way to purple.
BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PINK = "#CC79A7"
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PINK, "#56B4E9", "#5D3A9B")
INK, GREY, FAINT = "#1B2430", "#667085", "#E4E7EC"

_FAMILIES = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Source Han Sans SC", "Microsoft YaHei"),
    *("PingFang SC", "Hiragino Sans GB", "SimHei", "WenQuanYi Micro Hei", "Arial Unicode MS"),
    "DejaVu Sans",  # comes with Matplotlib
)


@cache
def font_files() -> dict[str, str]:
    """The installed fonts that cover most scripts, by family, the widest coverage first."""
    from matplotlib import font_manager

    fonts = font_manager.fontManager.ttflist
    installed = {
        f.name: f.fname for f in fonts if f.style == "normal" and f.weight in (400, "normal")
    }
    return {family: installed[family] for family in _FAMILIES if family in installed}
