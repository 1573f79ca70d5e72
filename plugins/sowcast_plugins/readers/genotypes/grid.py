"""The cells of a genotype file in text. They wait on disk until all are seen and can be decoded."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, Literal, TypeAlias

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sowcast.interfaces import (
    InputError,
    MatrixOptions,
    Reader,
    Source,
    StoredGenotypes,
    coding,
    names,
    option,
    pack,
)
from sowcast.linalg import kernel
from sowcast_plugins.readers.genotypes.disk import DiskMatrix, columns_of
from sowcast_plugins.readers.tables.layout import (
    HEAD_ROWS,
    SEPARATORS,
    Row,
    find_header,
    is_summary,
    padded,
    separator_of,
    span,
    split,
    with_corner,
)

Decoder: TypeAlias = Callable[[NDArray[Any], slice], NDArray[Any]]
"""Maps markers × lines cells, and the markers that they are of, to codes or to dosages."""

_HEAD_CHARACTERS = 1 << 19
_QUOTED_SEPARATORS = 32
"""How many separators the labels of a row may hold between quotes."""


@attrs.frozen(kw_only=True, slots=False)
class TextReader(Reader):
    """A reader of a text format that fixes how its calls are laid out."""

    reads = "genotypes"

    missing_call: tuple[str, ...] = option((), "Other codes of a missing call.")

    def options(
        self, coding: Literal["0/1/2", "-1/0/1", "0/1", "copies"] | None = None
    ) -> MatrixOptions:
        """What a `Grid` of this format is read with."""
        return MatrixOptions(missing_call=self.missing_call, coding=coding)


@attrs.frozen
class Layout:
    """Where a file's calls stand: in the lines below ``top``, after some columns of labels."""

    lines: Callable[[], Iterable[str]]
    separator: str
    header: list[str]
    top: int
    above: Sequence[Row] = ()

    @classmethod
    def of(
        cls,
        source: Source,
        lines: Callable[[], Iterable[str]] | None = None,
        is_header: Callable[[list[str]], bool] | None = None,
    ) -> Layout:
        """Find the separator and the header. A format may know its header by ``is_header``."""
        lines = lines or source.lines
        head, size, filled = [], 0, 0
        # Axiom's files open with hundreds of settings, which are blanked to keep the rows' numbers.
        for line in lines():
            head.append(line := "\n" if line.startswith("#%") else line)
            filled += bool(line.strip())
            size += len(line)
            if filled == HEAD_ROWS or (size > _HEAD_CHARACTERS and filled > 10):
                break
        separator = separator_of(head)
        rows = [(number, cells) for number, cells in split(head, separator) if span(cells)]
        known = [row for row, (_, cells) in enumerate(rows) if is_header and is_header(cells)]
        top = known[0] if known else find_header(rows, source)
        header = [cell.strip() for cell in with_corner(rows[top][1], rows[top + 1 :])]
        source.notes.append(SEPARATORS[separator])
        return cls(lines, separator, header, rows[top][0], rows[:top])

    def rows(self, labels: int) -> Iterator[tuple[int, list[str], bytes]]:
        """Each row's number, its first cells, and the text of the others."""
        mark, most = self.separator.strip(" ").encode() or None, labels + _QUOTED_SEPARATORS
        filled = re.compile(rf'[^\s"{re.escape(self.separator)}]')
        for number, line in islice(enumerate(self.lines(), 1), self.top, None):
            if not filled.search(line) or (line[0] == "#" and self.separator not in line):
                continue
            text = line.rstrip("\n").encode()
            parts = text.split(mark, labels)
            cells, rest = list(map(bytes.decode, parts[:labels])), parts[labels:]
            if '"' in "".join(cells):
                # Only the start goes through csv, which is far slower than the kernel of the calls.
                start = text.removesuffix(b"".join(text.split(mark, most)[most:]))
                cells = next(split([start.decode()], self.separator))[1][:labels]
                used = sum(len(f'"{cell}"'.encode().split(mark)) for cell in cells)
                rest = text.split(mark, used)[used:]
            yield number, padded(cells, labels), b"".join(rest)


class _VocabularyOverflow(Exception):
    """A cell is too long, or one too many, for the vocabulary."""


class Grid:
    """Each cell as the number of its word in `words` or, with `numeric`, as its value."""

    def __init__(self, source: Source, layout: Layout, labels: int, options: MatrixOptions) -> None:
        self.source, self.columns = source, layout.header[labels:]
        self._options = options
        if not self.columns:
            raise InputError(
                f"{source} has no columns of calls, only {' '.join(layout.header)[:80]!r}. "
                "Is it a genotype file?"
            )
        try:
            self._fill(layout, labels, numeric=False)
        except _VocabularyOverflow:
            self._fill(layout, labels, numeric=True)
        if not self.labels:
            raise InputError(f"{source} has a header but no calls. It may be truncated.")

    def _fill(self, layout: Layout, labels: int, numeric: bool) -> None:
        self.numeric, self.fractional = numeric, False
        self.labels: list[list[str]] = []
        self.words, self.places = [""], [str(self.source)]
        self.values: dict[float, str] = {}
        """With `numeric`, those that tell the coding, and their places."""
        width, calls = len(self.columns), kernel("calls")
        self._cells = DiskMatrix(width, np.float32 if numeric else np.uint8)
        known = calls.ffi.new("vocabulary *", {"count": 1})
        cells, numbers = np.empty(width, np.uint8), np.empty(width, np.float32)
        targets = calls.pointer(cells), calls.pointer(numbers if numeric else None), width
        long_codes = [code for code in map(str.encode, self._options.missing_call) if len(code) > 8]
        for number, first, text in layout.rows(labels):
            if is_summary((number, first), self.source):
                continue
            for code in long_codes:
                text = text.replace(code, b".")
            count = calls.lib.split_calls(
                text, len(text), layout.separator.encode(), known, *targets
            )
            if count < 0 and not numeric:
                raise _VocabularyOverflow
            if count != width:
                raise self._row_error(number, text, count, layout.separator)
            for word in range(len(self.words), known.count):
                spelt = known.words[word].to_bytes(8, "little").rstrip(b"\0")
                self.words.append(spelt.decode(errors="replace").strip())
                self.places.append(self._place(number, int((cells == word).argmax())))
            if numeric:
                self._record_extremes(numbers, number)
            self.labels.append(first)
            self._cells.append(numbers if numeric else cells)

    def _record_extremes(self, numbers: NDArray[np.float32], row: int) -> None:
        self.fractional = self.fractional or bool((numbers > np.floor(numbers)).any())
        for column in coding.diagnostic_indices(numbers, self._options):
            self.values.setdefault(float(numbers[column]), self._place(row, column))

    def _place(self, row: int, column: int) -> str:
        return f"{self.source}, row {row}, column {self.columns[column]!r}"

    def _row_error(self, row: int, text: bytes, count: int, separator: str) -> InputError:
        if count < 0:
            cells = next(split([text.decode()], separator))[1]
            return not_a_call(self._place(row, -1 - count), "".join(cells[-1 - count :][:1]))
        return InputError(
            f"{self.source}, row {row} has {count:,} calls, but the header names "
            f"{len(self.columns):,}. The file may be truncated, or an ID may hold a separator."
        )

    def refuse_numbers(self) -> None:
        """Raise if the cells are not all words, in a format that has no dosages."""
        if self.numeric:
            value = max(self.values, key=lambda value: (value % 1 > 0, abs(value)), default=0)
            raise not_a_call(self.values.get(value, str(self.source)), f"{value:g}")

    def label(self, column: int) -> list[str]:
        """One of the columns before the calls."""
        return [cells[column].strip() for cells in self.labels]

    def meanings(self, meaning: Callable[[str], Any]) -> list[Any]:
        """What each word stands for, or ``None`` if it is missing. A KeyError refuses the word."""
        found = []
        for word, place in zip(self.words, self.places, strict=True):
            missing = word in self._options.missing_call
            try:
                found.append(None if missing else meaning(word))
            except KeyError:
                if not names.means_missing(word):
                    raise not_a_call(place, word) from None
                found.append(None)
        return found

    def ends(self) -> tuple[list[int], NDArray[Any]]:
        """The `coding.end_rows`, and their cells."""
        rows = coding.end_rows(len(self.labels))
        tiles = (tile for row in rows for _, tile in self._cells.tiles(slice(row, row + 1)))
        return rows, np.concatenate(list(tiles))

    def tiles(
        self, lines_in_rows: bool, lines: slice = slice(None), per_marker: int = 1
    ) -> Iterator[tuple[slice, slice, NDArray[Any]]]:
        """Runs of markers and of lines, each with its markers × lines cells."""
        if lines_in_rows:
            for rows, tile in self._cells.tiles(rows=lines):
                yield slice(None), rows, tile.T
        else:
            for rows, tile in self._cells.tiles(columns=lines):
                yield slice(rows.start // per_marker, rows.stop // per_marker), lines, tile

    def stored(
        self,
        lines: Sequence[str],
        markers: pd.DataFrame,
        lines_in_rows: bool,
        decode: Decoder,
        whole: bool = True,
        ploidy: int = 2,
    ) -> StoredGenotypes:
        """Genotypes that decode their calls on demand. A marker may take two rows or columns."""
        per_marker = len(self.columns if lines_in_rows else self.labels) // len(markers)
        columns = partial(columns_of, packed=whole and ploidy == 2)

        def calls(run: slice) -> NDArray[Any]:
            shape = len(markers), columns(slice(0, run.stop - run.start)).stop
            found: NDArray[Any] = np.empty(shape, np.uint8 if whole else np.float32)
            for its_markers, its_lines, cells in self.tiles(lines_in_rows, run, per_marker):
                part = slice(its_lines.start - run.start, its_lines.stop - run.start)
                decoded = decode(cells, its_markers)
                found[its_markers, columns(part)] = pack(decoded, ploidy) if whole else decoded
            return found

        ids = np.array(lines, object)
        return StoredGenotypes(ids, markers, calls, str(self.source), packed=whole, ploidy=ploidy)


def not_a_call(place: str, word: str) -> InputError:
    """The error for a cell that is no genotype."""
    return InputError(
        f"{place}: {word[:40]!r} is not a genotype call. Is this a genotype file, with "
        "only calls after the IDs? If it means missing, give --set reader.missing_call=CODE."
    )


def look_up(table: Iterable[int], cells: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """``table[cells]`` for bytes, in the same memory order. NumPy's indexing is slower."""
    if cells.strides[0] < cells.strides[1]:
        return look_up(table, cells.T).T
    translated = cells.tobytes().translate(bytes(table).ljust(256, b"\0"))
    return np.frombuffer(translated, np.uint8).reshape(cells.shape)
