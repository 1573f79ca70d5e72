"""A matrix in a file, read in tiles, so that memory need not hold it."""

from __future__ import annotations

import tempfile
import weakref
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_IN_MEMORY_BYTES = 1 << 25
_TILE_BYTES = 1 << 19


class DiskMatrix:
    """Rows of equal width: those of an open file from ``offset``, or those appended."""

    def __init__(
        self, width: int, dtype: DTypeLike, file: IO[bytes] | None = None, offset: int = 0
    ) -> None:
        self.width, self.dtype, self._offset = width, np.dtype(dtype), offset
        self._file = file or tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    @property
    def size(self) -> int:
        """The bytes that it holds."""
        return self._file.seek(0, 2) - self._offset

    def append(self, rows: NDArray[Any] | bytes) -> None:
        """Add rows at the end. All are added before any is read."""
        self._file.write(rows if isinstance(rows, bytes) else rows.tobytes())

    def tiles(
        self, rows: slice = slice(None), columns: slice = slice(None)
    ) -> Iterator[tuple[slice, NDArray[Any]]]:
        """Part of the matrix, a few rows at a time. Each tile starts a multiple of four rows in."""
        stride = self.width * self.dtype.itemsize
        first, last, _ = rows.indices(self.size // stride)
        left, right, _ = columns.indices(self.width)
        length = (right - left) * self.dtype.itemsize
        step = max(1, _TILE_BYTES // length // 4) * 4
        for start in range(first, last, step):
            stop = min(start + step, last)
            at = self._offset + start * stride + left * self.dtype.itemsize
            if length == stride:
                read = self._read(at, (stop - start) * stride)
            else:
                read = b"".join(self._read(at + k * stride, length) for k in range(stop - start))
            yield slice(start, stop), np.frombuffer(read, self.dtype).reshape(stop - start, -1)

    def _read(self, at: int, length: int) -> bytes:
        self._file.seek(at)
        return self._file.read(length)


def columns_of(lines: slice, packed: bool) -> slice:
    """Where a run of lines lies in a row of calls, which may be packed four to a byte."""
    return slice(lines.start // 4, -(-lines.stop // 4)) if packed else lines


def stacked(tiles: Iterator[tuple[slice, NDArray[Any]]], height: int) -> NDArray[Any]:
    """The tiles of all rows as one array, without holding them twice."""
    rows, tile = next(tiles)
    whole = np.empty((height, tile.shape[1]), tile.dtype)
    whole[rows] = tile
    for rows, tile in tiles:
        whole[rows] = tile
    return whole
