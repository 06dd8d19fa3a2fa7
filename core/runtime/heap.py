"""Spare the page faults of temporary buffers."""

LARGE_BYTES = 30 << 20


def keep_freed_buffers() -> None:
    """glibc hands each freed buffer back to the system until it has seen a larger one freed.

    This one is never touched, so it costs nothing.
    """
    bytes(LARGE_BYTES)
