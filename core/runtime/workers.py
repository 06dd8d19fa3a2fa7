"""Share numbered tasks with forked helpers, where the command allows it and fork exists.

Helpers are an optimisation only. Whatever one fails to deliver, because it died, met bad input
or a full disk, the caller does itself, so errors surface exactly as they do without helpers.

The standard library's process pool takes two fifths longer on a results file: it starts later,
leaves the caller idle, and copies each buffer through a pipe.
"""

import mmap
import os
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from contextvars import ContextVar
from itertools import accumulate, pairwise
from typing import IO, Any, Generic, TypeVar

from boxscore.core.runtime.progress import bars_allowed, tracked

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_LEAST_BATCH = 400

# A library call must not fork behind its caller's back, so only the command raises this.
processes: ContextVar[int] = ContextVar("processes", default=1)

MOST_TASKS = 64  # each takes an open file


class Job(Generic[Outcome]):
    """Helpers start on `work(0)` ... `work(count - 1)` at once; iterating joins in."""

    def __init__(self, work: Callable[[int], Outcome], count: int) -> None:
        self.count = count
        self._work = work
        self._helpers: list[int] = []
        # One for each task, so that an outcome's memory is freed as soon as the caller drops it.
        self._outboxes: list[IO[bytes]] = []
        # macOS has fork, but its system libraries are not safe after one.
        helpers = min(processes.get(), count) - 1 if sys.platform == "linux" else 0
        self._tickets = self._issue_tickets() if helpers > 0 else None
        with suppress(OSError):
            self._outboxes = [_scratch_file() for _ in range(count if helpers > 0 else 0)]
            for _ in range(helpers):
                self._start_helper()

    def __iter__(self) -> Iterator[tuple[int, Outcome]]:
        """Each task's number and outcome, in any order."""
        undone = set(range(self.count))
        for task, outcome in self._shared_outcomes():
            undone.remove(task)
            yield task, outcome
        for task in sorted(undone):
            yield task, self._work(task)

    def _issue_tickets(self) -> IO[bytes]:
        reader, writer = os.pipe()
        os.write(writer, bytes(range(self.count)))
        os.close(writer)
        return os.fdopen(reader, "rb", buffering=0)

    def _claimed_tasks(self) -> Iterator[int]:
        while self._tickets and (ticket := self._tickets.read(1)):
            yield ticket[0]

    def _start_helper(self) -> None:
        parent = os.getpid()
        if helper := os.fork():
            self._helpers.append(helper)
            return
        try:
            processes.set(1)
            bars_allowed.set(False)
            for task in self._claimed_tasks():
                if os.getppid() != parent:
                    break
                _post(self._work(task), self._outboxes[task])
        finally:
            os._exit(0)

    def _shared_outcomes(self) -> Iterator[tuple[int, Outcome]]:
        if self._tickets is None:
            return
        with self._tickets:
            try:
                for task in self._claimed_tasks():
                    yield task, self._work(task)
            finally:
                self._tickets.read()  # on an error, this leaves helpers nothing more to start
        for helper in self._helpers:
            with suppress(ChildProcessError):
                os.waitpid(helper, 0)
        for task, outbox in enumerate(self._outboxes):
            with outbox:
                yield from ((task, outcome) for outcome in _collect(outbox))


def _scratch_file() -> IO[bytes]:
    if hasattr(os, "memfd_create"):  # which conda-forge's Python lacks
        return os.fdopen(os.memfd_create("outbox"), "w+b")
    import tempfile

    return tempfile.TemporaryFile()


def _post(message: object, outbox: IO[bytes]) -> None:
    """Large buffers follow their pickle as they are, so that the reader need not copy them."""
    buffers: list[pickle.PickleBuffer] = []
    pickled = pickle.dumps(message, 5, buffer_callback=buffers.append)
    pickle.dump((pickled, [buffer.raw().nbytes for buffer in buffers]), outbox)
    outbox.writelines(buffer.raw() for buffer in buffers)
    outbox.flush()


def _collect(outbox: IO[bytes]) -> list[Any]:
    """The message, if it was posted whole."""
    with suppress(EOFError, pickle.UnpicklingError, ValueError, OSError):
        shared = mmap.mmap(outbox.fileno(), 0, access=mmap.ACCESS_COPY)
        pickled, sizes = pickle.load(shared)
        ends = list(accumulate(sizes, initial=shared.tell()))
        shared.seek(ends[-1])
        return [pickle.loads(pickled, buffers=[memoryview(shared)[a:b] for a, b in pairwise(ends)])]
    return []


def map_batches(
    work: Callable[[Sequence[Item]], Outcome],
    items: Sequence[Item],
    title: str,
    least: int = _LEAST_BATCH,
) -> list[Outcome]:
    """`work` on consecutive batches of at least `least` items; the outcomes in order."""
    size = max(least, -(-len(items) // MOST_TASKS))
    job = Job(lambda task: work(items[task * size : (task + 1) * size]), -(-len(items) // size))
    outcomes = dict(tracked(job, job.count, title))
    return [outcomes[task] for task in range(job.count)]


def map_each(
    work: Callable[[Item], Outcome], items: Sequence[Item], title: str, least: int = _LEAST_BATCH
) -> list[Outcome]:
    batches = map_batches(lambda batch: list(map(work, batch)), items, title, least)
    return [outcome for batch in batches for outcome in batch]
