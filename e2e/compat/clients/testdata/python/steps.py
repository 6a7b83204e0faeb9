"""Runs the steps of a scenario, and prints what each finds."""

import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager

failed = False


@contextmanager
def step(name: str) -> Iterator[None]:
    """A step that fails does not hide those after it."""
    global failed
    print("==", name)
    try:
        yield
    except Exception:
        failed = True
        print(name, traceback.format_exc(limit=1), file=sys.stderr)


def show(name: str, find: Callable[[], object]) -> None:
    with step(name):
        print(find())


def finish() -> None:
    sys.exit(int(failed))
