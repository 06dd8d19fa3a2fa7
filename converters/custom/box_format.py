"""Settle what a table's four box numbers are, where its description leaves that open."""

import numpy as np

from boxscore.converters.custom.columns import plain_name
from boxscore.converters.custom.description import UNORDERED_BOX, Description
from boxscore.converters.options import SourceOptions
from boxscore.core.arrays import Floats
from boxscore.core.errors import InputError
from boxscore.core.shapes.boxes import look_like_fractions, to_xywh


def box_format(
    order: str,
    numbers: Floats,
    sizes: Floats,
    description: Description,
    source: str,
    options: SourceOptions,
) -> str:
    relative = description.is_relative
    if options.box or not len(numbers):
        return "xywh" + "n" * relative
    is_open = description.unit is None and order in ("xywh", UNORDERED_BOX)
    if is_open and "angle" in description.shape_roles:
        raise InputError(
            f"{source}: the file does not say where a turned box such as {numbers[0].tolist()} "
            f"lies. Pass {options.spell('box', 'cxcywh')} if it starts with its centre, or "
            f"{options.spell('box', 'xywh')} or {options.spell('box', 'xyxy')} for the upright box "
            "that is then turned about its centre."
        )
    if description.unit is None:
        # Columns known only by name: their values show the unit.
        relative = look_like_fractions(numbers)
    orders = [order]
    if order == UNORDERED_BOX:
        orders = ["xywh", "xyxy"] + ["cxcywh"] * relative
    elif (
        description.unit is None
        and order == "xywh"
        and _is_bare(description.fields.get("xmin", ""))
    ):
        orders = ["xywh", "cxcywh"]
    if len(orders) == 1 or not np.isfinite(numbers).all():
        return orders[0] + "n" * relative

    limits = np.ones_like(sizes) if relative else np.where(sizes > 0, sizes, np.inf)
    misfits = {
        candidate: _share_outside(to_xywh(numbers, candidate), limits) for candidate in orders
    }
    fitting = [
        candidate for candidate in orders if misfits[candidate] <= min(misfits.values()) + 0.1
    ]
    # Pixel columns called x and y are the corner, unless the boxes then leave their images.
    is_usual = not relative and order != UNORDERED_BOX
    if "xywh" in fitting if is_usual else len(fitting) == 1:
        return fitting[0] + "n" * relative
    orders += ["cxcywh"] * ("cxcywh" not in orders)  # which is what Ultralytics calls xywh
    choices = " or ".join(options.spell("box", candidate + "n" * relative) for candidate in orders)
    raise InputError(
        f"{source}: the file does not say what the four numbers of a box such as "
        f"{numbers[0].tolist()} are. Pass {choices}."
    )


def _is_bare(name: str) -> bool:
    return plain_name(name.rpartition(".")[2]) == "x"


def _share_outside(xywh: Floats, limits: Floats) -> float:
    start, size = xywh[:, :2], xywh[:, 2:]
    slack = 0.05 * np.abs(size)
    return float(
        ((size < 0) | (start < -slack) | (start + size > limits + slack)).any(axis=1).mean()
    )
