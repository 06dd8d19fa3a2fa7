"""The check that formats need whose masks have no size of their own."""

from boxscore.core.dataset import Dataset
from boxscore.core.errors import refuse_rows
from boxscore.core.faults import Faults
from boxscore.core.transforms.units import mask_sizes


def refuse_misfit_masks(dataset: Dataset) -> None:
    boxes, names = dataset.boxes, dataset.images.names
    if boxes.masks is None:
        return
    drawn, sizes = mask_sizes(boxes.masks), dataset.images.sizes[boxes.image]
    refuse_rows(
        boxes.masks.present & (drawn != sizes).any(axis=1),
        lambda row: "{}: a mask of {} is {:g}x{:g}, but the image is {:g}x{:g}.".format(
            dataset.source, names[boxes.image[row]], *drawn[row], *sizes[row]
        ),
        "Resize the mask to its image.",
    )
    refuse_rows(
        Faults(dataset).damaged_mask,
        lambda row: f"{dataset.source}: a mask of {names[boxes.image[row]]} is damaged.",
        "Its runs do not fill its size. Export it again, or remove it.",
    )
