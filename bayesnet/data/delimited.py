"""Reading CSV and its relatives a block at a time, so that memory does not grow with the file.

Every cell is read as text. polars parses the blocks; one with loose quoting, spaces after its
separators or overlong rows is first rewritten by the `csv` module, which is as lenient as a spreadsheet.
"""

from __future__ import annotations

import codecs
import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import polars as pl

from bayesnet.data.body import ADVICE, ROW, Body
from bayesnet.data.frames import Table
from bayesnet.data.header import Head
from bayesnet.data.options import Options
from bayesnet.display import quoted
from bayesnet.errors import BayesNetError, reason_of
from bayesnet.progress import Progress

MAX_LINE = 2**24  # characters
_FIRST_BLOCK = _BLOCK = 2**22
_CELL_LINES = 50
_RECORD = r'(?:"[^"]*"|[^"\n])*\n'
_NO_QUOTES = "--no-quotes (quotes=False in Python)"
_ENCODING = (
    "Save it as UTF-8, or name its code page with --encoding (encoding= in Python): Excel uses windows-1252 "
    "for Western languages, windows-1250 for Central European ones and windows-1251 for Cyrillic."
)


def read_delimited(
    path: Path, file: str, options: Options, skipped: list[str], progress: Progress
) -> Iterator[Table]:
    """The table in a text file, gzipped or not. `file` is its name in messages."""
    size = path.stat().st_size
    with path.open("rb") as raw:
        data: Any = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
        try:
            marked = data.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            text = _text(data, options.encoding or ("UTF-16" if marked else "UTF-8"))
            reader = _Reader(text, file, options)
            body = Body(reader.head, file, skipped)
            for frame in body.cases(reader.frames()):
                # Spreadsheets separate with semicolons where the comma is the decimal mark.
                yield body.table(frame, commas=reader.separator == ";")
                progress(raw.tell() / size)
        except UnicodeError as error:
            raise BayesNetError(f"{file} cannot be read as text ({reason_of(error)}). {_ENCODING}") from None
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise BayesNetError(f"{file} is a damaged gzip file ({error}). Compress it again.") from None


def _text(data: IO[bytes], encoding: str) -> Any:
    try:
        # A byte that does not fit is kept for now, so that the message can give its line.
        return io.TextIOWrapper(data, encoding, "surrogateescape")
    except LookupError:
        raise BayesNetError(f"{quoted(encoding)} is no encoding. Name one such as windows-1252.") from None


class _Reader:
    """Finds the separator and the header, and then gives the rows below."""

    def __init__(self, text: Any, file: str, options: Options) -> None:
        self._text, self._file, self._next_row = text, file, 1
        block = self._block(_FIRST_BLOCK).removeprefix("\ufeff")
        declared = re.match(r'(?i)"?sep=([\t -!#-~])', block)
        # In a tie the first separator wins. With one column, all of them tie.
        usual = "\t,;|" if file.lower().endswith((".tsv", ".tsv.gz")) else ",;\t|"
        readings = []
        for separator in declared[1] if declared else usual:
            ends: list[int] = []
            readings.append((Head(_first_rows(block, separator, options, ends), options), separator, ends))
        self.head, self.separator, ends = max(readings, key=lambda reading: reading[0].rank)
        if not self.head.variables and "\0" in block:
            raise BayesNetError(f"{file} is not text. Give a CSV, TSV, Parquet or xlsx file. {_ENCODING}")
        self._rest = block[ends[self.head.row] :] if self.head.names else ""
        self._next_row = self.head.row + 2

    def frames(self) -> Iterator[pl.DataFrame]:
        yield self._parsed(self._rest)
        while block := self._block(_BLOCK):
            yield self._parsed(block)

    def _block(self, size: int) -> str:
        block: str = self._text.read(size) + (rest := self._text.readline(MAX_LINE))
        if len(rest) == MAX_LINE:
            raise BayesNetError(
                f"{self._file} has a line of over {MAX_LINE:,} characters. Put one case on each line."
            )
        try:
            block.encode()
        except UnicodeEncodeError as error:
            row = self._next_row + block.count("\n", 0, error.start)
            what = "text" if "\0" in block else f"{self._text.encoding} text"
            raise BayesNetError(f"{self._file}, row {row}: this is not {what}. {_ENCODING}") from None
        return block if not block or block.endswith("\n") else block + "\n"

    def _lines(self) -> Iterator[str]:
        return iter(lambda: self._block(0), "")

    def _parsed(self, block: str) -> pl.DataFrame:
        block, frame = self._read(block)
        start, self._next_row = self._next_row, self._next_row + len(frame)
        frame = frame.hstack([pl.int_range(start, self._next_row, eager=True).alias(ROW)])
        gap, width = _escaped(self.separator), len(self.head.names)
        # A quote alone in its cell, or a cell with a line break, may have fused several cells or rows.
        stray = f'(?:^|[\n{gap}])"[\n{gap}]'
        may_fuse = '"' in block and (block.count("\n") > len(frame) or _contains(block, stray))
        if not may_fuse and not (frame.to_series().has_nulls() and "\n\n" in f"\n{block}"):
            return frame

        if '"' in block:
            records = pl.Series([block]).str.extract_all(_RECORD)[0].str.strip_suffix("\n")
        else:
            records = pl.Series([block]).str.split("\n")[0][:-1]
        if may_fuse:
            # A cell can only have swallowed a row if it holds as many separators as a row does.
            holds_row = rf"\n(?:[^\n{gap}]*{gap}){{{min(width - 1, 100)}}}"
            for number in records.str.contains(f"{holds_row}|{stray}").arg_true():
                self._refuse_fused(records[number], start + number)
        empty = records == ""
        options = self.head.options
        if options.usual_empty_rows == "keep" and (options.empty_rows == "keep" or width == 1):
            return frame  # they are steps
        if width == 1:
            # With one column, an empty line is how a blank cell is saved. Only those at the end are no rows.
            empty = empty.reverse().cum_min().reverse() & (not self._text.buffer.peek(1))
        return frame.filter(~empty)

    def _read(self, block: str) -> tuple[str, pl.DataFrame]:
        """The block, rewritten as regular CSV if polars could misread it, and its cells."""

        def cells(text: str) -> tuple[str, pl.DataFrame]:
            # A header of our own fixes the width, whatever the first row looks like.
            header = self.separator.join(map(str, range(len(self.head.names))))
            content = f"{header}\n{text}".encode()
            return text, pl.read_csv(content, separator=self.separator, infer_schema=False)

        # If the block ends inside a quoted cell, add the rest of the cell so that polars can read it.
        if '"' in block and block.count('"') % 2:
            for line in islice(self._lines(), _CELL_LINES):
                block += line
                if line.count('"') % 2:
                    break
        if _is_regular(block, self.separator) and not (self.head.options.quotes is False and '"' in block):
            with suppress(pl.exceptions.ComputeError):  # a row is too long, which `_tidy_rows` looks into
                return cells(block)
        tidy = io.StringIO()
        csv.writer(tidy, delimiter=self.separator, lineterminator="\n").writerows(self._tidy_rows(block))
        return cells(tidy.getvalue())

    def _tidy_rows(self, block: str) -> Iterator[list[str]]:
        """The rows that start in `block`. The last may run on into the next, inside quotes."""
        lines, width, row = io.StringIO(block), len(self.head.names), self._next_row
        options = self.head.options
        taken: list[str] = []

        def source() -> Iterator[str]:
            for line in chain(lines, self._lines()):
                taken.append(line)
                yield line

        reader = _csv_rows(source(), self.separator, options)
        try:
            while lines.tell() < len(block):
                cells = next(reader)
                if len(taken) > 1 or (cells and cells[-1].endswith("\n")):
                    # A stray quote must not swallow the rows below it.
                    next(_csv_rows(taken, self.separator, options, strict=True))
                    self._refuse_fused("".join(taken).removesuffix("\n"), row)
                in_range = (options.first_row or row) <= row <= (options.last_row or row)
                if in_range and (extra := " ".join(cells[width:]).strip()):
                    raise BayesNetError(
                        f"{self._file}, row {row}: there are more cells than the header's {width}, with "
                        f"{quoted(extra)} left over. Put quotes around text that holds "
                        f"{quoted(self.separator)}, and give every column a name. {ADVICE}"
                    )
                yield cells[:width] if taken[0].strip(" \n") else []
                taken.clear()
                row += 1
        except csv.Error as error:
            raise BayesNetError(
                f"{self._file}, row {row}: a quote is not closed, or a cell is too long ({error}). "
                f"Close the quote, or if quotes are plain text here, give {_NO_QUOTES}."
            ) from None

    def _refuse_fused(self, record: str, row: int) -> None:
        """Refuse a record whose lines would be whole rows if its quotes were plain text."""
        head = self.head
        first, *others = lines = [line.split(self.separator) for line in record.split("\n")]

        def is_case(cells: list[str]) -> bool:
            # Prose has a space after its commas, and rows have one only if the first has.
            return len(cells) == len(head.names) and all(
                head.options.is_value(v, cells[c]) and (cells[c][:1] != " " or first[c][:1] == " ")
                for c, v in head.variables.items()
            )

        is_ditto = all('"' in map(str.strip, cells) for cells in (first, lines[-1])) and (
            len(others[-1]) > 1 if others else len(first) == len(head.names)
        )
        if head.options.quotes is None and (is_ditto or (is_case(first) and any(map(is_case, others)))):
            raise BayesNetError(
                f'{self._file}, row {row}: a quote (") starts a cell that may take in other cells or rows. '
                f"If quotes are plain text here, give {_NO_QUOTES}. If the cell is right, give --quotes."
            )


def _csv_rows(
    lines: Iterable[str], separator: str, options: Options, strict: bool = False
) -> Iterator[list[str]]:
    quote = None if options.quotes is False else '"'
    return csv.reader(lines, delimiter=separator, quotechar=quote, skipinitialspace=True, strict=strict)


def _first_rows(block: str, separator: str, options: Options, ends: list[int]) -> Iterator[list[str]]:
    """The rows, as far as they can be read with this separator. Notes where each `ends`."""
    lines = io.StringIO(block)
    with suppress(csv.Error):
        for row in _csv_rows(lines, separator, options):
            ends.append(lines.tell())
            yield row


def _is_regular(block: str, separator: str) -> bool:
    if '"' not in block and " " not in block:
        return True
    gap = _escaped(separator)
    cell = rf'(?:[^" \n{gap}][^"\n{gap}]*|"(?:[^"]|"")*")?'
    return _contains(block, rf"\A(?:{cell}[{gap}\n])*\z")


def _escaped(separator: str) -> str:
    return rf"\x{ord(separator):02x}"


def _contains(block: str, pattern: str) -> bool:
    # The regular expressions of polars take linear time, and those of Python do not.
    return bool(pl.Series([block]).str.contains(pattern)[0])
