"""pycocotools' `COCOeval`, which runs the native engine."""

import copy
import datetime
import time
from typing import Any, NamedTuple

import numpy as np
from pycocotools import _mask, cocoeval
from pycocotools.cocoeval import Params as Params

from boxscore.dropin.fallback import Unusual, require, require_stock, warn_once
from boxscore.dropin.scene import selection_of
from boxscore.evaluator.engine.matching import match
from boxscore.evaluator.engine.rules import Selection
from boxscore.evaluator.metrics.coco_arrays import coco_arrays
from boxscore.evaluator.reference.silence import SilentCOCOeval

_Stock = cocoeval.COCOeval
_ODD_RECORDS = (ValueError, TypeError, KeyError, AttributeError, OverflowError, IndexError)
_ADVICE = ". In place of torchvision's or DETR's CocoEvaluator, use boxscore.coco.CocoEvaluator"


class _Prepared(NamedTuple):
    """What a native `evaluate` leaves. Matching waits for `accumulate`, so that code which turns
    to `evalImgs` in between runs one engine only.
    """

    selection: Selection
    truth: Any
    results: Any


class _PerImage:
    """An attribute that only pycocotools' own `evaluate` fills: touching it runs that."""

    def __set_name__(self, owner: type, name: str) -> None:
        advice = _ADVICE if name == "evalImgs" else ""
        self.name, self.reason = name, f"its {name} is used{advice}"

    def __get__(self, evaluation: "COCOeval | None", owner: type | None = None) -> Any:
        if evaluation is None:
            return self
        evaluation._fall_back(self.reason)
        return evaluation.__dict__[self.name]

    def __set__(self, evaluation: "COCOeval", value: Any) -> None:
        evaluation._fall_back(self.reason)
        evaluation.__dict__[self.name] = value


class COCOeval(_Stock):  # type: ignore[misc, valid-type]
    """pycocotools' `COCOeval`. Where it must run the code that it inherits, it warns once."""

    evalImgs = _PerImage()
    ious = _PerImage()
    _gts = _PerImage()
    _dts = _PerImage()

    _native: _Prepared | None = None
    _reason = f"its steps are called one by one{_ADVICE}"  # why the inherited code runs, if it does

    def evaluate(self) -> None:
        began = time.time()
        if not self._prepare_natively():
            super().evaluate()
            return
        print(f"Running per image evaluation...\nEvaluate annotation type *{self.params.iouType}*")
        print(f"DONE (t={time.time() - began:0.2f}s).")

    def evaluate_silently(self) -> None:
        if not self._prepare_natively():
            SilentCOCOeval.evaluate(self)

    def _prepare_natively(self) -> bool:
        params, self._native = self.params, None
        try:
            require_stock(self, "_prepare", "computeIoU", "computeOks", "evaluateImg")
            require(cocoeval.maskUtils.iou is _mask.iou, "pycocotools.mask.iou is replaced")
            params.imgIds = list(np.unique(params.imgIds))
            params.catIds = list(np.unique(params.catIds)) if params.useCats else params.catIds
            params.maxDets = sorted(params.maxDets)
            selection = selection_of(self.cocoGt, self.cocoDt, params)
        except Unusual as error:
            self._reason = str(error)
            _warn_of_slowness(self._reason)  # a subclass may never call our `_prepare`
            return False
        except _ODD_RECORDS as error:
            self._reason = "a record is unusual"
            _warn_of_slowness(self._reason, f"{type(error).__name__}: {error}")
            return False
        self.eval: dict[str, Any] = {}
        self._paramsEval = copy.deepcopy(params)
        self._native = _Prepared(selection, self.cocoGt, self.cocoDt)
        return True

    def _prepare(self) -> None:
        _warn_of_slowness(self._reason)
        self._native = None
        super()._prepare()

    def accumulate(self, p: Any = None) -> None:
        began, params = time.time(), self.params if p is None else p
        if self._native is None or not _same(params, self._paramsEval):
            self._fall_back("its params changed after evaluate()")
            super().accumulate(p)
            return
        print("Accumulating evaluation results...")
        params.catIds = params.catIds if params.useCats else [-1]
        arrays = coco_arrays(match(self._native.selection), np.asarray(params.recThrs, np.float64))
        self.eval = {
            "params": params,
            "counts": list(arrays.precision.shape),
            "date": datetime.datetime.now().strftime("%Y-%m-%d %H:%M:%S"),
            **{name: np.ascontiguousarray(array) for name, array in arrays._asdict().items()},
        }
        print(f"DONE (t={time.time() - began:0.2f}s).")

    def _fall_back(self, reason: str) -> None:
        if self._native is None:
            return
        (_, truth, results), self._native = self._native, None
        _warn_of_slowness(reason)
        stock = SilentCOCOeval(None, None, "bbox")
        stock.cocoGt, stock.cocoDt, stock.params = truth, results, copy.deepcopy(self._paramsEval)
        stock.evaluate()
        self.__dict__.update(
            {name: stock.__dict__[name] for name in ("evalImgs", "ious", "_gts", "_dts")}
        )


def _warn_of_slowness(reason: str, detail: str = "") -> None:
    warn_once(f"boxscore.coco runs pycocotools' own code, at its speed, as {reason}.", detail)


def _same(params: Any, evaluated: Any) -> bool:
    keys = ("imgIds", "catIds", "iouThrs", "recThrs", "maxDets", "areaRng", "useCats")
    return all(np.array_equal(getattr(params, key), getattr(evaluated, key)) for key in keys)
