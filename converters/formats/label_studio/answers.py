"""The results that are no shapes: choices, texts and numbers, of a region or a whole image."""

from typing import Any

from boxscore.converters.formats.labelled_attributes import Values, typed

# A region that is ticked so is a further part of its parent's object.
SAME_OBJECT = "boxscore_part"
# By the type of a result, the key of its value.
ANSWER_KEYS = {
    "choices": "choices",
    "taxonomy": "taxonomy",
    "textarea": "text",
    "number": "number",
    "rating": "rating",
    "datetime": "datetime",
}


def values_of(result: Any) -> Values:
    """By its control's name. Several choices become one text, and a place in a taxonomy a path."""
    kind = result["type"].strip().lower()
    answer = result["value"][ANSWER_KEYS[kind]]
    if isinstance(answer, list):
        answer = typed(", ".join("/".join(a) if isinstance(a, list) else a for a in answer))
    return {str(result.get("from_name") or kind): answer}
