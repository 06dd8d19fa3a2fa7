"""pycocotools' `COCO`, with results that stay columns until somebody looks at their records."""

import copy
import json
import os
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import pycocotools.coco

from boxscore.core.dataset import Dataset
from boxscore.dropin.results import complete, read_columns
from boxscore.evaluator.reference.silence import SilentCOCO

_INDEX = frozenset(["dataset", "anns", "cats", "imgs", "imgToAnns", "catToImgs"])


class _Pending(NamedTuple):
    columns: Dataset
    truth: SilentCOCO  # without its annotations
    records: Callable[[], Any]


class COCO(pycocotools.coco.COCO):  # type: ignore[misc]
    """pycocotools' `COCO`, with a faster `loadRes` that also takes empty results."""

    def loadRes(self, resFile: Any) -> "COCO":
        """Results from a path, a list of dicts or an N x 7 array."""
        began = time.time()
        resFile = os.fspath(resFile) if isinstance(resFile, os.PathLike) else resFile
        columns, records = read_columns(resFile)
        print("Loading and preparing results...")
        if columns is not None and set(columns.images.ids or []) <= self.imgs.keys():
            results = results_on(self, columns, records)
        else:
            results = _indexed(_listings_of(self), resFile)
        print(f"DONE (t={time.time() - began:0.2f}s)\ncreating index...\nindex created!")
        return results

    @property
    def columns(self) -> Dataset | None:
        """The results, for as long as nobody could have changed their records."""
        pending: _Pending | None = self.__dict__.get("_pending")
        return pending.columns if pending else None

    def __getattr__(self, name: str) -> Any:
        if name in _INDEX and self._build_index():
            return getattr(self, name)
        raise AttributeError(f"'COCO' object has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _INDEX:
            self._build_index()
        super().__setattr__(name, value)

    def _build_index(self) -> bool:
        pending = self.__dict__.pop("_pending", None)
        if pending:
            self.__dict__.update(vars(_indexed(pending.truth, pending.records())))
        return bool(pending)


def results_on(truth: Any, columns: Dataset, records: Callable[[], Any]) -> COCO:
    """As `truth.loadRes(records())`, which is put off for as long as the `columns` will do."""
    results = COCO.__new__(COCO)
    results.__dict__["_pending"] = _Pending(columns, _listings_of(truth), records)
    return results


def image_records(index: Any) -> dict[Any, Any]:
    """`index.imgs`, without building the index for it."""
    pending: _Pending | None = vars(index).get("_pending")
    return (pending.truth if pending else index).imgs  # type: ignore[no-any-return]


def _listings_of(truth: Any) -> SilentCOCO:
    listings = SilentCOCO()
    listings.dataset, listings.imgs = {**truth.dataset, "annotations": []}, truth.imgs
    return listings


def _indexed(truth: SilentCOCO, results: Any) -> COCO:
    if isinstance(results, str):
        with open(results, "rb") as file:
            results = json.load(file)
    is_known = type(results) is list and all(r["image_id"] in truth.imgs for r in results)
    if is_known and complete(results):
        loaded = SilentCOCO()
        loaded.dataset = {
            "info": copy.deepcopy(truth.dataset.get("info", {})),
            "images": list(truth.dataset.get("images", [])),
            "categories": copy.deepcopy(truth.dataset.get("categories", [])),
            "annotations": results,
        }
        loaded.createIndex()
    else:
        loaded = truth.loadRes(results) if len(results) else _indexed(truth, [])
    return adopted(loaded)


def adopted(other: SilentCOCO) -> COCO:
    """The same index, as an object that prints as pycocotools' does."""
    index = COCO.__new__(COCO)
    index.__dict__.update(vars(other))
    return index
