"""Account for a data set that was read from an archive, as its user knows it."""

import os
from dataclasses import replace

from boxscore.converters.io.source import Source
from boxscore.converters.options import ReadOptions
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError
from boxscore.core.runtime.scratch import as_named, scratch_holding


def as_archived(dataset: Dataset, source: Source, options: ReadOptions) -> Dataset:
    """Named by the archive, which counts among the inputs that nothing may replace."""
    if source.scratch is None:
        return dataset
    archive = source.scratch.origin
    if os.path.isdir(source.scratch.path):
        given = (options.format, options.names, options.sizes, archive)
        allowed = {os.fspath(path) for path in given if isinstance(path, str | os.PathLike)}
        paths = dataset.provenance.files if options.images else dataset.inputs
        _refuse_escapes(set(paths) - allowed, source.scratch.path, archive)
    dataset = replace(dataset, source=as_named(dataset.source), notes=()).noting(*dataset.notes)
    return dataset.read_from([archive])


def _refuse_escapes(paths: set[str], folder: str, archive: str) -> None:
    """A data.yaml or a list of pictures can lead anywhere on the disk."""
    for parent, path in sorted({os.path.dirname(path): path for path in sorted(paths)}.items()):
        is_inside = os.path.join(os.path.abspath(parent), "").startswith(os.path.join(folder, ""))
        # The pictures in a Parquet file have a temporary folder of their own.
        if not (is_inside or scratch_holding(os.path.abspath(path))):
            raise InputError(
                f"{archive} refers to {path}, which lies outside it. If that is meant, unpack the "
                "archive yourself."
            )
