"""CSV tables, read as spreadsheets save them and written so that text stays text."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from .errors import SpikefaceError
from .files import PathLike, atomic_write

MAX_TEXT_BYTES = 256 * 2**20
_HEADER_SEARCH = 2**16  # characters
# Text that a spreadsheet would evaluate is written after an apostrophe. Counting the text's
# own apostrophes keeps that reversible.
_FORMULA = re.compile(r"'*[=+\-@\s]")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


class Row(dict[str, str]):
    """The cells of one row by lower-case column name. ``where`` is its file and line."""

    def __init__(self, cells: Iterable[tuple[str, str]], where: str) -> None:
        super().__init__(cells)
        self.where = where

    def number(self, column: str) -> float:
        """The cell as a finite number, written with a decimal point or a decimal comma."""
        return parse_number(self[column], f"{self.where}: {column}")


def parse_number(text: str, where: str) -> float:
    """Read a finite number; ``where`` opens the error message.

    >>> parse_number("-1,5", "x")
    -1.5
    """
    plain = text.replace("−", "-")
    if _NUMBER.fullmatch(plain) and math.isfinite(value := float(plain.replace(",", "."))):
        return value
    raise SpikefaceError(f"{where} is {text!r}; write a plain number such as 1234.5")


def read_text(path: PathLike) -> str:
    """Read a text file in any common encoding."""
    from charset_normalizer import from_bytes

    try:
        if Path(path).stat().st_size > MAX_TEXT_BYTES:
            raise SpikefaceError(f"{path}: is over {MAX_TEXT_BYTES // 2**20} MiB; split it")
        text = from_bytes(Path(path).read_bytes()).best()
    except OSError as error:
        raise SpikefaceError(f"{path}: cannot be read: {error.strerror}") from error
    if text is None:
        raise SpikefaceError(f"{path}: is not a text file; save it as CSV in UTF-8")
    return str(text)


def read_table(
    path: PathLike, columns: Sequence[str], may_be_empty: Sequence[str] = ()
) -> list[Row]:
    """Read the rows under the first line that names all of ``columns`` (in lower case).

    Cells are text, without surrounding spaces; other columns are kept too. Empty rows are
    skipped, and an empty cell in ``columns`` is an error unless it ``may_be_empty``.
    """
    text = read_text(path)
    try:
        found = find_header(text, columns)
        if found is None:
            raise SpikefaceError(
                f"{path}: needs a header row with the columns {', '.join(columns)}"
            )
        start, delimiter, header = found
        reader = _reader(text, delimiter, start)
        next(reader)
        rows = []
        for cells in reader:
            cells = [_unescape(cell.strip()) for cell in cells]
            if not any(cells):
                continue
            where = f"{path}, line {start + reader.line_num}"
            if any(cells[len(header) :]):
                raise SpikefaceError(
                    f"{where}: has more cells than the header; quote those that hold {delimiter!r}"
                )
            row = Row(zip(header, cells + [""] * len(header), strict=False), where)
            for column in columns:
                if not row[column] and column not in may_be_empty:
                    raise SpikefaceError(f"{where}: {column} is empty; fill it or remove the row")
            rows.append(row)
    except csv.Error as error:
        raise SpikefaceError(f"{path}: is not valid CSV ({error}); check its quotes") from error
    return rows


def find_header(text: str, columns: Sequence[str]) -> tuple[int, str, list[str]] | None:
    """The index, delimiter and names of the first line that has all of ``columns``."""
    for index, line in enumerate(io.StringIO(text[:_HEADER_SEARCH], newline="")):
        splits = [
            (d, next(csv.reader([line], delimiter=d, skipinitialspace=True))) for d in ",;\t|"
        ]
        for delimiter, cells in sorted(splits, key=lambda split: -len(split[1])):
            names = [cell.strip().lower() for cell in cells]
            if set(columns) <= set(names):
                return index, delimiter, names
    return None


def _reader(text, delimiter, start):  # type: ignore
    lines = io.StringIO(text, newline="").readlines()[start:]
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def write_table(
    path: PathLike, rows: Iterable[Mapping[str, object]], columns: Sequence[str] = ()
) -> None:
    """Write UTF-8 CSV atomically. Numbers stay numbers, None is empty, and text is never a formula.

    The header is ``columns``, then the rows' other keys in order of appearance.
    """
    rows = list(rows)
    header = list(dict.fromkeys([*columns, *(key for row in rows for key in row)]))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_escape, header))
    writer.writerows([_escape(row.get(key)) for key in header] for row in rows)
    with atomic_write(path) as file:
        file.write(text.getvalue().encode())


def _escape(value: object) -> object:
    if isinstance(value, Path):
        value = str(value)
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
