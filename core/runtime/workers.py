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
from typing import IO, Any, Generic, NoReturn, TypeVar

from boxscore.core.runtime.progress import bars_allowed, tracked

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_LEAST_BATCH = 400

# A library call must not fork behind its caller's back, so only the command raises this.
processes: ContextVar[int] = ContextVar("processes", default=1)

MOST_TASKS = 64  # each takes an open file


class Job(Generic[Outcome]):
    """Helpers start on `work(0)` ... `work(count - 1)` at once; iterating joins in.

    A task goes to whoever reads its ticket from a pipe. A helper posts the outcome to the task's
    outbox, and then sends a receipt.
    """

    def __init__(self, work: Callable[[int], Outcome], count: int) -> None:
        self.count = count
        self._work = work
        self._helpers: list[int] = []
        self._posted: set[int] = set()
        self._done_ahead: dict[int, Outcome] = {}
        # macOS has fork, but its system libraries are not safe after one.
        if sys.platform == "linux" and (helpers := min(processes.get(), count) - 1) > 0:
            with suppress(OSError):
                self._start_helpers(helpers)

    def __iter__(self) -> Iterator[Outcome]:
        """The outcomes in order, each as soon as it is there."""
        if not self._helpers:
            yield from map(self._work, range(self.count))
            return
        with self._tickets, self._receipts:
            try:
                yield from map(self._shared_outcome, range(self.count))
            finally:
                self._tickets.read()  # on an error, this leaves helpers nothing more to start
        for helper in self._helpers:
            with suppress(ChildProcessError):
                os.waitpid(helper, 0)

    def _start_helpers(self, count: int) -> None:
        self._tickets, issuer = _pipe()
        with issuer:
            issuer.write(bytes(range(self.count)))
        self._receipts, sender = _pipe()
        parent = os.getpid()
        with sender:
            # One for each task, so that an outcome's memory is freed as soon as the caller drops
            # it. They come last: kept after a failure, they would leave no file to be opened.
            self._outboxes = [_scratch_file() for _ in range(self.count)]
            for _ in range(count):
                self._helpers.append(os.fork() or self._help(parent, sender))

    def _help(self, parent: int, receipts: IO[bytes]) -> NoReturn:
        try:
            processes.set(1)
            bars_allowed.set(False)
            while os.getppid() == parent and (ticket := self._tickets.read(1)):
                _post(self._work(ticket[0]), self._outboxes[ticket[0]])
                receipts.write(ticket)
        finally:
            os._exit(0)

    def _shared_outcome(self, task: int) -> Outcome:
        while task not in self._done_ahead and not self._is_posted(task, wait=False):
            if not (ticket := self._tickets.read(1)):
                break
            try:
                self._done_ahead[ticket[0]] = self._work(ticket[0])
            except Exception:
                if ticket[0] == task:
                    raise
                self._tickets.read()  # it is done again in its turn, unless an earlier one fails
        with self._outboxes[task] as outbox:
            if task in self._done_ahead:
                return self._done_ahead.pop(task)
            return _collect(outbox) if self._is_posted(task, wait=True) else self._work(task)

    def _is_posted(self, task: int, *, wait: bool) -> bool:
        """Waiting ends when the last helper does."""
        os.set_blocking(self._receipts.fileno(), wait)
        while task not in self._posted and (receipts := self._receipts.read(MOST_TASKS)):
            self._posted.update(receipts)
        return task in self._posted


def _pipe() -> tuple[IO[bytes], IO[bytes]]:
    reader, writer = os.pipe()
    return os.fdopen(reader, "rb", buffering=0), os.fdopen(writer, "wb", buffering=0)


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


def _collect(outbox: IO[bytes]) -> Any:
    shared = mmap.mmap(outbox.fileno(), 0, access=mmap.ACCESS_COPY)
    pickled, sizes = pickle.load(shared)
    ends = accumulate(sizes, initial=shared.tell())
    return pickle.loads(pickled, buffers=[memoryview(shared)[a:b] for a, b in pairwise(ends)])


def map_batches(
    work: Callable[[Sequence[Item]], Outcome],
    items: Sequence[Item],
    title: str,
    least: int = _LEAST_BATCH,
) -> list[Outcome]:
    """`work` on consecutive batches of at least `least` items; the outcomes in order."""
    size = max(least, -(-len(items) // MOST_TASKS))
    job = Job(lambda task: work(items[task * size : (task + 1) * size]), -(-len(items) // size))
    return list(tracked(job, job.count, title))


def map_each(
    work: Callable[[Item], Outcome], items: Sequence[Item], title: str, least: int = _LEAST_BATCH
) -> list[Outcome]:
    batches = map_batches(lambda batch: list(map(work, batch)), items, title, least)
    return [outcome for batch in batches for outcome in batch]
