"""Reading CSV and its relatives a block at a time, so that memory does not grow with the file.

Every cell is read as text. polars parses the blocks; one with loose quoting, spaces after its
separators or overlong rows is first put in order by the `csv` module, which forgives as spreadsheets do.
"""

from __future__ import annotations

import csv
import gzip
import io
import re
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import polars as pl

from bayesnet.cases.header import HEAD_ROWS, Body, Piece, find_header
from bayesnet.cases.matching import match_columns
from bayesnet.display import quoted
from bayesnet.errors import BayesNetError
from bayesnet.files import encoding_of
from bayesnet.model.graph import Model

MAX_LINE = 2**24  # characters
_BLOCK = 2**22


def read_delimited(path: Path, file: str, model: Model, blanks: Collection[str]) -> Iterator[Piece]:
    """The cases in a text file, gzipped or not. `file` is its name in messages."""
    size = path.stat().st_size
    with path.open("rb") as raw:
        data: Any = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
        try:
            text = io.TextIOWrapper(data, _encoding(data, file))
            block = _block(text, file).removeprefix("\ufeff")
            separator, body, block = _split_header(block, file, model, blanks)
            while True:
                yield body.piece(_parse(block, text, separator, body), raw.tell() / size)
                if not (block := _block(text, file)):
                    return
        except UnicodeError as error:
            raise BayesNetError(f"{file} mixes text encodings ({error}). Save it as UTF-8.") from None
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise BayesNetError(f"{file} is a damaged gzip file ({error}). Compress it again.") from None


def _encoding(data: IO[bytes], file: str) -> str:
    # Plain ASCII fits every encoding, so the sample is the first block with anything else in it.
    sample = b""
    while (block := data.read(_BLOCK)) and (sample := block + data.readline(MAX_LINE)).isascii():
        pass
    # The newline completes a UTF-16 character that the line's end cut in two.
    encoding = encoding_of(sample + b"\n" * (len(sample) % 2))
    if encoding is None:
        raise _not_text(file)
    data.seek(0)
    return encoding


def _not_text(file: str) -> BayesNetError:
    return BayesNetError(f"{file} is not text. Give a CSV, TSV, Parquet or xlsx file, with that extension.")


def _block(text: IO[str], file: str) -> str:
    start, rest = text.read(_BLOCK), text.readline(MAX_LINE)
    if len(rest) == MAX_LINE:
        raise BayesNetError(f"{file} has a line of over {MAX_LINE:,} characters. Put one case on each line.")
    block = start + rest
    return block if not block or block.endswith("\n") else block + "\n"


def _split_header(block: str, file: str, model: Model, blanks: Collection[str]) -> tuple[str, Body, str]:
    """The separator, the table's shape, and what is left of the first block below the header."""
    declared = re.match(r'(?i)"?sep=([\t -!#-~])', block)
    # The order settles a tie, which a table of one column always is.
    usual = "\t,;|" if file.lower().endswith((".tsv", ".tsv.gz")) else ",;\t|"
    candidates = []
    for separator in declared[1] if declared else usual:
        lines = io.StringIO(block)
        rows, ends = [], []
        with suppress(csv.Error):
            for row in islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), HEAD_ROWS):
                rows.append(row)
                ends.append(lines.tell())
        header = find_header(model, rows, blanks)
        if header.filled:
            candidates.append((header, separator, rows[header.row], ends[header.row]))
    if not candidates:
        raise BayesNetError(
            f"{file} holds no table. It needs a header that names variables, then a row per case."
        )
    header, separator, names, end = max(candidates, key=lambda candidate: candidate[0])
    if not header.variables and "\0" in block:
        raise _not_text(file)
    match_columns(model, [name for name in names if name.strip()], file)
    return separator, Body(model, file, names, header.row + 2, blanks), block[end:]


def _parse(block: str, rest: IO[str], separator: str, body: Body) -> pl.DataFrame:
    def frame(rows: str) -> pl.DataFrame:
        # A header of our own fixes the width, whatever the first row looks like.
        header = separator.join(map(str, range(len(body.header))))
        return pl.read_csv(f"{header}\n{rows}".encode(), separator=separator, infer_schema=False)

    if _is_regular(block, separator):
        with suppress(pl.exceptions.ComputeError):  # a row is too long, which `_rows` looks into
            return frame(block)
    tidy = io.StringIO()
    csv.writer(tidy, delimiter=separator, lineterminator="\n").writerows(_rows(block, rest, separator, body))
    return frame(tidy.getvalue())


def _is_regular(block: str, separator: str) -> bool:
    if '"' not in block and " " not in block:
        return True
    gap = rf"\x{ord(separator):02x}"
    cell = rf'(?:[^" \n{gap}][^"\n{gap}]*|"(?:[^"]|"")*")?'
    return bool(pl.Series([block]).str.contains(rf"\A(?:{cell}[{gap}\n])*\z")[0])


def _rows(block: str, rest: IO[str], separator: str, body: Body) -> Iterator[list[str]]:
    """The rows that start in `block`. The last may run on into `rest`, inside quotes."""
    lines, width, row = io.StringIO(block), len(body.header), body.next_row
    taken: list[str] = []

    def source() -> Iterator[str]:
        for line in chain(lines, iter(lambda: rest.readline(MAX_LINE), "")):
            taken.append(line)
            yield line

    def parsed(text: Iterable[str], strict: bool) -> Iterator[list[str]]:
        return csv.reader(text, delimiter=separator, skipinitialspace=True, strict=strict)

    reader = parsed(source(), strict=False)
    try:
        while lines.tell() < len(block):
            cells = next(reader)
            if len(taken) > 1 or (cells and cells[-1].endswith("\n")):
                # A stray quote must not swallow the rows below it.
                next(parsed(taken, strict=True))
            if len(cells) > width and (extra := "".join(cells[width:]).strip()):
                raise BayesNetError(
                    f"{body.file}, row {row}: there are more cells than the header's {width}, with "
                    f"{quoted(extra)} left over. Put quotes around text that holds {quoted(separator)}."
                )
            yield cells[:width]
            taken.clear()
            row += 1
    except csv.Error as error:
        raise BayesNetError(
            f"{body.file}, row {row}: a quote is not closed, or a cell is too long ({error}). "
            'Close the quote; inside quotes, write " as "".'
        ) from None
