"""`COCO` and `COCOeval` for scripts written for pycocotools, and torchvision's `CocoEvaluator`.

The first two are pycocotools' own classes with a fast path. Whatever that path does not cover, such
as reading `evalImgs`, falls back on the code that they inherit, with a warning.
"""

from boxscore.dropin.coco_evaluator import CocoEvaluator
from boxscore.dropin.evaluation import COCOeval, Params
from boxscore.dropin.index import COCO

__all__ = ["COCO", "COCOeval", "CocoEvaluator", "Params"]
