"""The file of labels that a tool wants before it takes the annotations."""

import os

from boxscore.converters.formats.destination import Destination
from boxscore.converters.io.output import write_file, write_folder
from boxscore.core.names.files import without_suffix


def write_with_settings(destination: Destination, data: bytes, name: str, settings: bytes) -> str:
    """Write `a.xml`, and beside it the settings as `a.NAME`, whose path is returned.

    Nobody named that second file, so it is replaced only as a file in a folder would be.
    """
    folder_path, file_name = os.path.split(destination.path)
    beside, overwrite = f"{without_suffix(file_name)}.{name}", destination.options.overwrite
    with write_folder(
        folder_path or ".", beside, destination.inputs, overwrite=overwrite
    ) as folder:
        folder.write(beside, settings)
    write_file(destination.path, data, destination.inputs, overwrite=overwrite)
    return os.path.join(folder_path, beside)
