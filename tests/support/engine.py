"""Make the engine cut small scenes as it cuts large ones."""

from contextlib import contextmanager
from unittest import mock

from boxscore.evaluator.overlap import box, pairs


@contextmanager
def small_pieces(block=12, batch=5):
    """Blocks of about that many boxes, and batches of about that many candidate pairs."""
    with (
        mock.patch.object(box.BoxOverlap, "block_size", block),
        mock.patch.object(pairs.Overlap, "block_size", block),
        mock.patch.object(box, "_BATCH", batch),
    ):
        yield
