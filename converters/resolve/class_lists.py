"""The files that list class names."""

import re
from typing import Any

from boxscore.converters.io.decoding import parse_json, read_text, read_yaml, split_lines
from boxscore.converters.options import Names
from boxscore.core import limits
from boxscore.core.errors import InputError, quote
from boxscore.core.names.classes import as_id, tidy
from boxscore.core.names.files import suffix_of


def read_names(path: str, encoding: str | None = None) -> Names:
    """One name a line, `name,number` rows, a list or map, COCO JSON, a config.json or a .pbtxt."""
    suffix = suffix_of(path)
    if suffix in ("yaml", "yml"):
        return names_from(read_yaml(path, encoding).get("names"), path)
    if suffix == "json":
        content = parse_json(read_text(path, encoding), path)
        if isinstance(content, dict) and isinstance(content.get("categories"), list):
            records = [record for record in content["categories"] if isinstance(record, dict)]
            return names_from({str(c.get("id")): c.get("name") for c in records}, path)
        is_config = isinstance(content, dict) and isinstance(content.get("id2label"), dict)
        return names_from(content["id2label"] if is_config else content, path)
    text = read_text(path, encoding, limits.SETTINGS_BYTES)
    if suffix == "pbtxt":
        return names_from(dict(map(_label_map_item, re.findall(r"item\s*\{[^}]*", text))), path)
    lines = [tidy(line) for line in split_lines(text) if line.strip()]
    pairs = [line.rsplit(",", 1) for line in lines]
    if suffix == "csv" and all(len(pair) == 2 for pair in pairs):
        numbered = [pair for pair in pairs if any(cell.strip().isdigit() for cell in pair)]
        return names_from({left: right.strip() for left, right in numbered}, path)
    return names_from(lines, path)


def read_renames(path: str, encoding: str | None = None) -> dict[str, str]:
    """Rows of an old and a new name, such as Open Images' `/m/01yrx,Cat`; else nothing."""
    if suffix_of(path) != "csv":
        return {}
    from boxscore.converters.io.rows import data_lines, split_cells

    rows = split_cells(data_lines(read_text(path, encoding, limits.SETTINGS_BYTES)), ",", path)
    return {row[0]: tidy(row[1]) for row in rows if len(row) == 2 and not row[1].isdigit()}


def _label_map_item(item: str) -> tuple[str, str]:
    fields = dict(re.findall(r"""(\w+)\s*:\s*("[^"]*"|'[^']*'|\d+)""", item))
    return fields.get("id", ""), fields.get("display_name", fields.get("name", ""))[1:-1]


def names_from(content: Any, where: str) -> Names:
    """Check a list of names, or a map between numbers and names in either direction."""
    values = list(content.values()) if isinstance(content, dict) else content
    if not (isinstance(values, list) and values and all(isinstance(v, str | int) for v in values)):
        raise InputError(f"{where} lists no class names. Give one name a line, or a `names` list.")
    if isinstance(content, list):
        return [tidy(str(name)) for name in content]
    for pairs in (list(content.items()), [(value, key) for key, value in content.items()]):
        numbers = [as_id(number) for number, _ in pairs]
        if all(isinstance(number, int) for number in numbers):
            return {int(n): tidy(str(name)) for n, (_, name) in zip(numbers, pairs, strict=True)}
    raise InputError(f"{where}: classes must be numbered, but it has {quote(content)}.")
