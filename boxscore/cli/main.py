"""The entry point: the group of commands, and how a run ends."""

import io
import os
import signal
import sys
from importlib import import_module

import click

from boxscore import __version__
from boxscore.cli.console import say
from boxscore.core.errors import InputError
from boxscore.core.runtime.progress import bars_allowed
from boxscore.core.runtime.scratch import remove_scratch
from boxscore.core.runtime.workers import processes

_COMMANDS = ("demo", "convert", "eval", "compare", "check", "diff", "agree", "report", "formats")
_MOST_PROCESSES = 8


class _Terminated(BaseException):
    """A signal to end, raised so that half-written output is cleared away as after Ctrl-C."""


def _terminate(number: int, frame: object) -> None:
    raise _Terminated(number)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"{__package__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except InputError as error:
            say(f"error: {error}")
            ctx.exit(2)
        except _Terminated as termination:
            ctx.exit(128 + termination.args[0])
        except KeyboardInterrupt:
            ctx.exit(130)
        except BrokenPipeError:
            ctx.exit(141)
        except (OSError, MemoryError) as error:
            say(
                f"error: {str(error) or 'Out of memory. Score fewer images or detections at once.'}"
            )
            ctx.exit(2)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="boxscore")
def boxscore() -> None:
    """Convert object-detection data sets, and score detections by the official rules.

    \b
    Examples:
      boxscore demo
      boxscore convert VOC2007 --split test -o test.json
      boxscore eval test.json results.json
      boxscore compare VOC2007 results/

    Exit status: 0 done; 1 a gate, check or cross-check failed; 2 bad input or usage.
    """


def _process_count() -> int:
    wanted = os.environ.get("BOXSCORE_PROCESSES", "")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 1
    return int(wanted) if wanted.isdecimal() else min(cores, _MOST_PROCESSES)


def run() -> None:
    """Run as a process of its own, which may fork, and need not tidy up its memory."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # no matrix products here: spare the threads
    bytes(30 << 20)  # as `keep_freed_memory` does, but before NumPy is there and helpers start
    processes.set(_process_count())
    bars_allowed.set(True)
    signal.signal(signal.SIGTERM, _terminate)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        boxscore(prog_name="boxscore")
    except SystemExit as end:
        remove_scratch()
        # Everything written has been flushed, and freeing large arrays one by one takes time.
        os._exit(end.code if isinstance(end.code, int) else 1)
