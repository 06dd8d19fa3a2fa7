"""Run commands in turn in fresh processes, and tabulate their time and memory."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

_SLOW_SECONDS = 3  # a slower command is timed once


def program(name):
    return str(Path(sys.executable).with_name(name))


def last_line(output):
    return json.loads(output.splitlines()[-1])


@dataclass
class Entry:
    name: str
    command: list
    answer: Callable | None = None  # from its output to numbers that all entries must share
    times_itself: bool = False
    output: Path | None = None  # a folder that is cleared away before each run
    seconds: list = field(default_factory=list)

    @property
    def median(self):
        return statistics.median(self.seconds)

    def run(self, watch=None):
        if self.output:
            shutil.rmtree(self.output, ignore_errors=True)
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
            began = time.perf_counter()
            process = subprocess.Popen(list(map(str, self.command)), stdout=out, stderr=err)
            watched = watch(process) if watch else None
            status = process.wait()
            seconds = time.perf_counter() - began
            out.seek(0), err.seek(0)
            if status:
                raise SystemExit(f"{self.name} failed:\n{err.read()[-2000:]}")
            output = out.read()
        return last_line(output)["seconds"] if self.times_itself else seconds, output, watched


def peak_megabytes(process):
    """The largest process's peak, and that of all together with their memory files.

    A page that several processes share counts once.
    """
    root, largest, total = psutil.Process(process.pid), 0, 0
    while process.poll() is None:
        with suppress(psutil.Error, OSError, IndexError):
            family = [root, *root.children(recursive=True)]
            statuses = [Path(f"/proc/{member.pid}/status").read_text() for member in family]
            peaks = [int(status.split("VmHWM:")[1].split()[0]) * 1024 for status in statuses]
            largest = max(largest, *peaks)
            descriptors = Path(f"/proc/{root.pid}/fd").iterdir()
            files = sum(d.stat().st_size for d in descriptors if "memfd" in os.readlink(d))
            total = max(total, files + sum(member.memory_full_info().pss for member in family))
        time.sleep(0.002)
    return largest / 1e6, max(total, largest) / 1e6


def race(title, entries, rounds, tolerance=1e-9):
    """The first entry is ours. A first, untimed round warms the caches and watches memory."""
    answers, memory = {}, {}
    for entry in entries:
        _, output, memory[entry.name] = entry.run(peak_megabytes)
        if entry.answer:
            answers[entry.name] = entry.answer(output)
    for _ in range(rounds):
        for entry in entries:
            if not entry.seconds or entry.seconds[0] < _SLOW_SECONDS:
                entry.seconds.append(entry.run()[0])

    print(
        f"\n### {title}\n\n| tool | seconds | ratio | peak MB | summed MB |\n|---|--:|--:|--:|--:|"
    )
    for entry in entries:
        largest, total = memory[entry.name]
        ratio = entry.median / entries[0].median
        print(
            f"| {entry.name} | {entry.median:.3f} | {ratio:.2f} | {largest:.0f} | {total:.0f} |",
            flush=True,
        )
    expected = next(iter(answers.values()), [])
    for name, answer in answers.items():
        # An undefined number is -1 for some tools and null for others.
        pairs = (
            (-1 if v is None or v != v else v for v in pair)
            for pair in zip(answer, expected, strict=True)
        )
        if any(abs(one - other) > tolerance for one, other in pairs):
            raise SystemExit(f"{name} gives {answer}, not {expected}")
