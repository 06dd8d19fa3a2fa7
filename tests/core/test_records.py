import pickle
from dataclasses import FrozenInstanceError, field, replace

import pytest

from boxscore.core.records import record


@record
class Row:
    name: str
    count: int = 1
    tags: list = field(default_factory=list)


def test_it_behaves_as_a_frozen_dataclass():
    row = Row("a", tags=["x"])
    assert vars(pickle.loads(pickle.dumps(replace(row, count=2)))) == {**vars(row), "count": 2}
    assert Row("a").tags is not Row("a").tags
    with pytest.raises(FrozenInstanceError):
        row.count = 3


@pytest.mark.parametrize("given", [{}, {"name": "a", "colour": "red"}])
def test_a_missing_or_unknown_field_is_refused(given):
    with pytest.raises(TypeError):
        Row(**given)
