"""What a data set says of its keypoints: their names, and their tolerances."""

SIGMAS = "kpt_oks_sigmas"  # a data set's attribute, under the name that pycocotools and YOLO use


def names_points(names: object) -> bool:
    """Whether a class's `keypoints` attribute lists any."""
    return isinstance(names, list) and bool(names)


def points_differ(names: object, others: object) -> bool:
    """Whether two classes both name their keypoints, and not alike."""
    return names_points(names) and names_points(others) and names != others
