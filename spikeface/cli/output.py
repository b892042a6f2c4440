"""Printing. Users' names stay text: no markup, and no control characters."""

import json
import logging
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any


class Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def say(message: str) -> None:
    """Tell the user something, on standard error."""
    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr)


def print_json(record: Mapping[str, Any]) -> None:
    print(json.dumps(record), flush=True)


def print_line(*cells: object) -> None:
    print(*(printable(str(cell)) for cell in cells), sep="  ", flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = [[printable(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        print("  ".join(map(str.ljust, row, widths, strict=True)).rstrip(), flush=True)


def people(count: int) -> str:
    return "1 person" if count == 1 else f"{count} people"


def printable(text: str) -> str:
    r"""Spell out what a terminal would obey.

    >>> print(printable("Zoë\x1b[2J"))
    Zoë\x1b[2J
    """
    return "".join(repr(c)[1:-1] if c < " " or "\x7f" <= c < "\xa0" else c for c in text)
