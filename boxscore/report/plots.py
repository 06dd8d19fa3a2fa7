"""Save the report's figures as files, for papers."""

from matplotlib.ft2font import FT2Font

from boxscore.api.result import Result
from boxscore.converters.io.output import write_folder
from boxscore.converters.options import StrPath
from boxscore.core.errors import examples
from boxscore.render.style import font_files
from boxscore.report.canvas import saved, styled
from boxscore.report.figures import figures_of
from boxscore.report.model import Model


def save_plots(
    result: Result,
    path: StrPath,
    file_format: str = "png",
    score_threshold: float | None = None,
    beta: float = 1,
    *,
    overwrite: bool = False,
) -> list[str]:
    """Write one file a figure, and return notes."""
    model = Model("", result, score_threshold, beta)
    with (
        styled(),
        write_folder(
            path, f"plots {file_format}", result.scene.files, overwrite=overwrite
        ) as folder,
    ):
        for key, axes in figures_of(model):
            folder.write(f"{key}.{file_format}", saved(axes, file_format))
    notes = [f"The ladder is left out, since {why}."] if (why := model.why_no_ladder) else []
    covered = {code for file in font_files().values() for code in FT2Font(file).get_charmap()}
    if blank := [name for name in result.per_class if not covered.issuperset(map(ord, name))]:
        notes.append(
            f"No installed font has every letter of {examples(blank)}. Install Noto Sans CJK."
        )
    return notes
