"""The table of protocols. A benchmark's file is imported when its protocol is used."""

from collections.abc import Iterator, Mapping
from pkgutil import resolve_name

from boxscore.core.dataset import Dataset
from boxscore.core.spelling import spell
from boxscore.core.transforms.class_lists import lists_classes
from boxscore.evaluator.protocols.protocol import Protocol

_ROWS = {
    "coco": "coco:COCO",
    "voc07": "voc:VOC07",
    "voc12": "voc:VOC12",
    "ultralytics": "ultralytics:ULTRALYTICS",
    "ultralytics-gen2": "ultralytics:ULTRALYTICS_GEN2",
    "ultralytics-gen1": "ultralytics:ULTRALYTICS_GEN1",
    "lvis": "lvis:LVIS",
    "lvis-fixed": "lvis:LVIS_FIXED",
    "dota": "dota:DOTA",
    "open-images": "open_images:OPEN_IMAGES",
    "mr2": "pedestrian:MR2",
    "caltech": "pedestrian:CALTECH",
    "citypersons": "pedestrian:CITYPERSONS",
    "kaist": "pedestrian:KAIST",
    "crowdhuman": "pedestrian:CROWDHUMAN",
}


class _Protocols(Mapping[str, Protocol]):
    def __getitem__(self, name: str) -> Protocol:
        protocol: Protocol = resolve_name(f"{__package__}.{_ROWS[name]}")
        return protocol

    def __iter__(self) -> Iterator[str]:
        return iter(_ROWS)

    def __len__(self) -> int:
        return len(_ROWS)

    def __repr__(self) -> str:
        return f"<Protocols: {', '.join(self)}>"


PROTOCOLS: Mapping[str, Protocol] = _Protocols()


def usual_protocol(truth: Dataset | None) -> str:
    """The one that applies where none is named. COCO's rules would be far too harsh on LVIS."""
    return "lvis" if truth and lists_classes(truth.images) else "coco"


def usual_protocol_notes(truth: Dataset) -> list[str]:
    """Where no protocol is named: why the usual one applies, or which may fit better."""
    names = truth.classes.names
    if usual_protocol(truth) == "lvis":
        return [
            f"Scored by the lvis protocol, which fits {truth.source}; "
            f"{spell('protocol', 'coco')} takes every unlabelled class for absent."
        ]
    if names and all(name.startswith(("/m/", "/g/")) for name in names):
        return [
            "Scored by COCO's rules, which take every unlabelled class for absent. For the mAP of "
            f"Open Images, pass {spell('protocol', 'open-images')}."
        ]
    if truth.boxes.rotated and "difficult" in truth.boxes.columns:
        return [f"Scored by COCO's rules; {spell('protocol', 'dota')} gives DOTA's mAP."]
    return []
