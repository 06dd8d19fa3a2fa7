"""The labelling config without which Label Studio shows none of the regions that it imports."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal

from boxscore.converters.formats.label_studio.answers import SAME_OBJECT
from boxscore.converters.formats.labelled_attributes import Value, as_text
from boxscore.converters.formats.labelled_shapes import OWN_BOX, QUADRILATERAL
from boxscore.converters.io.xml import escaped

IMAGE = "image"  # the name of the tag, and of the key in a task's data
# By the type of a region, which is also the name of its control.
_REGION_TAGS = {
    "rectanglelabels": "RectangleLabels",
    "polygonlabels": "PolygonLabels",
    "brushlabels": "BrushLabels",
    "keypointlabels": "KeyPointLabels",
}
_MOST_CHOICES = 30

AnswerType = Literal["choices", "number", "textarea"]


def _free_name(attribute: str) -> str:
    """Tags share one set of names."""
    return f"{attribute}_" if attribute == IMAGE or attribute in _REGION_TAGS else attribute


class Config:
    """One for all the splits. It has a control for each kind of region and answer that is used."""

    def __init__(
        self, classes: list[str], joints: Iterable[str], values: Mapping[str, list[Value | None]]
    ) -> None:
        self._labels = dict.fromkeys(_REGION_TAGS, classes)
        self._labels["keypointlabels"] = list(dict.fromkeys(joints))
        self._used: set[str] = set()
        marks = {name: _question([True]) for name in (OWN_BOX, QUADRILATERAL, SAME_OBJECT)}
        self._questions = {name: _question(column) for name, column in values.items()} | marks

    def region(self, kind: str, label: str, geometry: dict[str, Any]) -> dict[str, Any]:
        self._used.add(kind)
        return _result(kind, kind, geometry | {kind: [label]})

    def answer(self, name: str, value: Value) -> dict[str, Any]:
        self._used.add(_free_name(name))
        kind, _ = self._questions[name]
        key = "text" if kind == "textarea" else kind
        return _result(
            kind, _free_name(name), {key: value if kind == "number" else [as_text(value)]}
        )

    def xml(self) -> bytes:
        return "".join(f"{line}\n" for line in self._lines()).encode()

    def _lines(self) -> Iterator[str]:
        yield "<View>"
        yield f'  <Image name="{IMAGE}" value="${IMAGE}" zoom="true" zoomControl="true"/>'
        for kind in [kind for kind in _REGION_TAGS if kind in self._used] or ["rectanglelabels"]:
            yield f'  <{_REGION_TAGS[kind]} name="{kind}" toName="{IMAGE}">'
            for place, label in enumerate(self._labels[kind]):
                # Label Studio's exports of poses take their order from this.
                order = f' model_index="{place}"' * (kind == "keypointlabels")
                yield f"    <Label {_literal(label)}{order}/>"
            yield f"  </{_REGION_TAGS[kind]}>"
        for name, (kind, choices) in self._questions.items():
            if _free_name(name) not in self._used:
                continue
            keys = f'name="{escaped(_free_name(name))}" toName="{IMAGE}" perRegion="true"'
            yield '  <View visibleWhen="region-selected">'
            yield f'    <Header value="{_shown(name)}"/>'
            if kind == "choices":
                yield f'    <Choices {keys} showInline="true">'
                yield from (f"      <Choice {_literal(choice)}/>" for choice in choices)
                yield "    </Choices>"
            else:
                yield (
                    f"    <Number {keys}/>"
                    if kind == "number"
                    else f'    <TextArea {keys} editable="true"/>'
                )
            yield "  </View>"
        yield "</View>"


def _result(kind: str, control: str, value: dict[str, Any]) -> dict[str, Any]:
    return {"type": kind, "from_name": control, "to_name": IMAGE, "value": value}


def _question(column: Iterable[Value | None]) -> tuple[AnswerType, list[str]]:
    """The control that suits an attribute's values, and any choices."""
    values = [value for value in column if value is not None]
    types = set(map(type, values))
    if types <= {int, float}:
        return "number", []
    texts = ["false", "true"] if types == {bool} else sorted(set(map(as_text, values)))
    return (
        ("choices", texts) if len(texts) <= _MOST_CHOICES and "" not in texts else ("textarea", [])
    )


def _shown(text: str) -> str:
    """A dollar sign would start the name of a key in the task's data."""
    return escaped(text.replace("$", "\N{FULLWIDTH DOLLAR SIGN}"))


def _literal(text: str) -> str:
    """The keys of a label or choice. An alias is what results hold in place of the value."""
    return f'value="{_shown(text)}"' + f' alias="{escaped(text)}"' * ("$" in text)
