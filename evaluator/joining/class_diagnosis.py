"""Notice detections that lie on the right objects under the wrong classes."""

from collections import Counter
from functools import cached_property

import numpy as np

from boxscore.core.arrays import Ints
from boxscore.core.catalog import Classes
from boxscore.core.dataset import Dataset
from boxscore.core.errors import InputError, examples
from boxscore.core.names.classes import loosely
from boxscore.core.records import record
from boxscore.core.spelling import spell
from boxscore.evaluator.joining.diagnosis import Suspicion
from boxscore.evaluator.joining.evidence import ClassEvidence
from boxscore.evaluator.joining.mappings import COCO_IDS, IdMapping, places_by_name


@record
class ClassDiagnosis:
    truth: Dataset
    detections: Dataset
    image_places: Ints
    declared: Classes  # all that the detector knows, also those that it never found
    fewest_hits: int

    @cached_property
    def _evidence(self) -> ClassEvidence:
        return ClassEvidence(self.truth, self.detections, self.image_places)

    def check(self, mappings: list[IdMapping], names_start: int | None) -> list[str]:
        """The first reading is the one in use. Raise if another fits far better; else notes."""
        places, evidence = mappings[0].places, self._evidence
        if (evidence.right(places) == evidence.placed).all():
            return []
        rivals = [
            (f"its category ids look like {r.meaning}", spell("match_classes", r.option), r.places)
            for r in mappings[1:]
        ]
        rivals += [] if names_start is None else self._renumbered_names(names_start)
        label = self.detections.boxes.label[:: len(self.detections.boxes) // 2000 + 1]
        rivals = [rival for rival in rivals if (rival[2][label] >= 0).mean() >= 0.6]
        best = max(rivals, key=lambda rival: evidence.favours(rival[2], places), default=None)
        if best and (hits := evidence.favours(best[2], places)):
            claim, option, other = best
            option += f" with {spell('skip_unknown', True)}" * bool((other < 0).any())
            suspicion = Suspicion(claim, option, evidence.right(other), evidence.right(places))
            is_absurd = evidence.is_absurd(places, other) and bool((places >= 0).all())
            # A model that calls everything one class is just bad, though a shift may "mend" it.
            is_clear = hits >= self.fewest_hits and (is_absurd or len(places) > 1)
            if is_clear or (is_absurd and self.truth.classes.ids == COCO_IDS):
                raise suspicion.refusal(self.detections.source)
            return [suspicion.note]
        return self._check_order(places)

    def _renumbered_names(self, start: int) -> list[tuple[str, str, Ints]]:
        """The readings in which the list of names starts one earlier or later."""
        numbers = [n for n in self.declared.ids or [] if isinstance(n, int)]
        place = dict(zip(numbers, places_by_name(self.declared, self.truth.classes), strict=False))
        used = [n for n in self.detections.classes.ids or [] if isinstance(n, int)]
        return [
            (
                f"its class numbers look as if the names started at {start + shift}",
                spell("dt_class_base", start + shift),
                np.array([place.get(number - shift, -1) for number in used]),
            )
            for shift in (1, -1)
            if used and len(used) == len(self.detections.classes)
        ]

    def _check_order(self, places: Ints) -> list[str]:
        wrong = np.flatnonzero(self._evidence.contradicted(places)).tolist()
        if len(wrong) < max(2, len(places) / 4):
            return []
        pairings, names = self._evidence.pairings(), self.truth.classes.names
        clear = {row: pairings[row][0] for row in wrong if pairings.get(row, (0, 0))[1] >= 5}
        # A poor model lumps classes together. It does not swap them one for one.
        if len(set(clear.values())) == len(clear) >= max(2, len(wrong) / 2):
            detected = self.detections.classes.names
            swaps = examples(
                (f"{detected[row]} on {names[target]}" for row, target in clear.items()), 8
            )
            raise InputError(
                f"{self.detections.source}: its classes lie on others of the truth ({swaps}), as "
                "if the model numbered them in another order. Give its own list with "
                f"{spell('dt_names')}, or pass {spell('as_is', True)} to score the file as it is."
            )
        return [
            f"Well-placed detections of {examples(names[row] for row in places[wrong])} lie on "
            f"other classes. If the model numbers its classes in another order, give that with "
            f"{spell('dt_names')}."
        ]

    def renames(self, places: Ints) -> dict[str, str]:
        """Names that the truth lacks, whose boxes lie on a class that the detector lacks."""
        from difflib import SequenceMatcher

        known = set(places_by_name(self.declared, self.truth.classes))
        truths = Counter(self.truth.boxes.label.tolist())
        renames = {}
        for row, (target, hits) in self._evidence.pairings().items():
            name, other = self.detections.classes.names[row], self.truth.classes.names[target]
            is_alike = SequenceMatcher(None, loosely(name), loosely(other)).ratio() >= 0.8
            chances = min(truths[target], int((self._evidence.label == row).sum()))
            is_clear = hits >= max(self.fewest_hits, chances / 3)
            if places[row] < 0 and target not in known and (is_clear or is_alike):
                renames[name] = other
        return renames
