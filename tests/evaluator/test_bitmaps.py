import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boxscore.core.shapes.masks import rle_of
from boxscore.evaluator.streaming import bitmaps


def some_bitmaps(seed, size):
    random = np.random.default_rng(seed)
    return random.random((7, *size)) < random.choice([0, 0.01, 0.5, 1], 7)[:, None, None]


@given(
    st.integers(0, 10**6),
    st.sampled_from([(1, 1), (1, 9), (7, 1), (30, 20)]),
    st.sampled_from([(bool, 1), (np.uint8, 1), (np.uint8, 255), (np.float32, 1), (np.int64, 1)]),
    st.sampled_from("CF"),
)
def test_bitmaps_are_encoded_as_pycocotools_does(seed, size, values, order):
    expected, (dtype, inside) = some_bitmaps(seed, size), values
    stack = np.array(expected * inside, dtype, order=order)
    assert bitmaps.masks_of_bitmaps(stack, "").rles() == list(map(rle_of, expected))


@pytest.mark.parametrize("dtype", ["bool", "uint8", "bfloat16"])
def test_only_windows_leave_a_device(dtype, monkeypatch):
    torch = pytest.importorskip("torch")
    expected, moved, as_array = np.zeros((3, 200, 300), bool), [], bitmaps.as_array
    expected[0, 5:9, 290:], expected[2, 199, 0] = True, True
    monkeypatch.setattr(bitmaps, "_is_on_a_device", lambda given: True)
    monkeypatch.setattr(bitmaps, "as_array", lambda t: moved.append(t.numel()) or as_array(t))
    tensor = torch.tensor(expected, dtype=getattr(torch, dtype))[:, None]
    assert bitmaps.masks_of_bitmaps(tensor, "").rles() == list(map(rle_of, expected))
    assert sum(moved) < expected.size / 50
