"""Convert object-detection data sets, and score detections by the official rules."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from boxscore.api.agreement import Agreement as Agreement
    from boxscore.api.agreement import agree as agree
    from boxscore.api.checking import CheckReport as CheckReport
    from boxscore.api.checking import check as check
    from boxscore.api.comparison import Comparison as Comparison
    from boxscore.api.comparison import compare as compare
    from boxscore.api.conversion import convert as convert
    from boxscore.api.difference import Difference as Difference
    from boxscore.api.difference import diff as diff
    from boxscore.api.evaluation import evaluate as evaluate
    from boxscore.api.ranking import Ranking as Ranking
    from boxscore.api.ranking import rank as rank
    from boxscore.api.reading import read as read
    from boxscore.api.result import Result as Result
    from boxscore.api.training import Evaluator as Evaluator
    from boxscore.converters.writing import write as write
    from boxscore.core.dataset import Dataset as Dataset
    from boxscore.core.errors import InputError as InputError
    from boxscore.core.transforms.merging import merge as merge
    from boxscore.core.transforms.splits import split_images as split_images
    from boxscore.core.transforms.subsets import drop_classes as drop_classes
    from boxscore.core.transforms.subsets import rename_classes as rename_classes
    from boxscore.evaluator.protocols.protocol import Protocol as Protocol
    from boxscore.evaluator.protocols.table import PROTOCOLS as PROTOCOLS
    from boxscore.report.page import write_report as write_report

# Names load on first use, so that the command starts without importing what it does not need.
_EXPORTS = {
    "api.agreement": ["Agreement", "agree"],
    "api.checking": ["CheckReport", "check"],
    "api.comparison": ["Comparison", "compare"],
    "api.conversion": ["convert"],
    "api.difference": ["Difference", "diff"],
    "api.evaluation": ["evaluate"],
    "api.ranking": ["Ranking", "rank"],
    "api.reading": ["read"],
    "api.result": ["Result"],
    "api.training": ["Evaluator"],
    "converters.writing": ["write"],
    "core.dataset": ["Dataset"],
    "core.errors": ["InputError"],
    "core.transforms.merging": ["merge"],
    "core.transforms.splits": ["split_images"],
    "core.transforms.subsets": ["drop_classes", "rename_classes"],
    "evaluator.protocols.protocol": ["Protocol"],
    "evaluator.protocols.table": ["PROTOCOLS"],
    "report.page": ["write_report"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_MODULE_OF)

    def __getattr__(name: str) -> Any:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'boxscore' has no attribute {name!r}")
        return getattr(import_module(f"boxscore.{_MODULE_OF[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
