"""How calls lie in memory, with a row for each marker.

Whole dosages are *codes*: 0 to the ploidy, and one more for a missing call. A diploid's take two
bits, and a polyploid's a byte. Fractional dosages are float32, with NaN for a missing call.
"""

from __future__ import annotations

from typing import Any, TypeAlias

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

from sowcast.arrays import Floats, Indices

MISSING = 3
"""The two-bit code of a missing call. Codes 0, 1 and 2 are dosages."""
MAX_PLOIDY = 20

Bytes: TypeAlias = NDArray[np.uint8]

_CODES_OF_BYTE = ((np.arange(256)[:, None] >> np.arange(0, 8, 2)) & 3).astype(np.uint8)


def pack(codes: NDArray[np.uint8], ploidy: int = 2) -> NDArray[np.uint8]:
    """Pack a diploid's calls four to a byte, the first line in the lowest two bits.

    Parameters
    ----------
    codes
        Markers × lines, uint8: the dosages, or ``ploidy + 1`` (a diploid's `MISSING`).
    ploidy
        The calls of a polyploid stay one to a byte.

    Returns
    -------
    ndarray
        For diploids, markers × ⌈lines / 4⌉ bytes, padded with missing calls.

    Examples
    --------
    >>> f"{pack(np.array([[0, 1, 2]], np.uint8))[0, 0]:08b}"
    '11100100'
    """
    if ploidy > 2:
        return codes
    markers, lines = codes.shape
    if codes.strides[0] < codes.strides[1]:
        return _pack_by_line(codes.T).T
    padded = np.full((markers, -(-lines // 4) * 4), MISSING, np.uint8)
    padded[:, :lines] = codes
    # One multiplication moves the four codes of a little-endian word into its top byte.
    words: NDArray[np.uint32] = padded.view("<u4") * np.uint32(0x01041040)
    return (words >> 24).astype(np.uint8)


def _pack_by_line(codes: Bytes) -> Bytes:
    """`pack` for lines × markers codes, which leaves them in that order."""
    packed: Bytes = codes[::4] | np.uint8(0b11111100)
    for place in range(1, 4):
        own = codes[place::4]
        packed[: len(own)] ^= (~own & 3) * np.uint8(4**place)
    return packed


def storage_of(ploidy: int, whole: bool) -> Storage:
    """The smallest that holds such dosages."""
    return (_TwoBits if ploidy == 2 else _OneByte)(ploidy) if whole else Storage(ploidy)


@attrs.frozen
class Storage:
    """Fractional dosages. Its subclasses hold codes."""

    ploidy: int
    call_bytes = 4.0

    def columns(self, lines: slice) -> slice:
        """Where a run of lines lies in a row."""
        return lines

    def pad(self, calls: NDArray[Any], lines: int) -> None:
        """Make whatever follows the last of so many lines missing."""

    def take(self, calls: NDArray[Any], lines: Indices) -> NDArray[Any]:
        """Some lines' calls, still to `pad`."""
        return calls.take(lines, axis=1)

    def dosages(self, calls: NDArray[Any]) -> Floats:
        """A new float32 matrix of markers × lines and their padding, with NaN for missing calls."""
        return calls.copy()

    def is_missing(self, calls: NDArray[Any]) -> NDArray[np.bool_]:
        """Markers × lines and their padding."""
        return np.isnan(self.dosages(calls))

    def moments(self, calls: NDArray[Any]) -> ArrayLike:
        """Each marker's number of calls, and the sums of its dosages and of their squares."""
        dosages = self.dosages(calls).astype(float)
        return [np.nansum(x, 1) for x in (dosages == dosages, dosages, dosages**2)]

    def recode(self, calls: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
        """Calls with ``values[x]`` for each whole dosage x, and straight lines between those."""
        recoded = np.interp(self.dosages(calls), range(len(values)), values)
        return np.asarray(recoded, np.float32)

    @property
    def missing(self) -> float:
        """What fills a row of missing calls."""
        return np.nan


class _OneByte(Storage):
    call_bytes = 1.0

    def dosages(self, calls: Bytes) -> Floats:
        return np.array([*range(self.ploidy + 1), np.nan], np.float32).take(calls)

    def recode(self, calls: Bytes, values: NDArray[Any]) -> NDArray[Any]:
        if values.max() > self.ploidy:
            return super().recode(calls, values)
        return np.append(values, self.missing).astype(np.uint8).take(calls)

    @property
    def missing(self) -> float:
        return self.ploidy + 1


class _TwoBits(Storage):
    call_bytes = 0.25

    def columns(self, lines: slice) -> slice:
        return slice(lines.start // 4, -(-lines.stop // 4))

    def pad(self, calls: Bytes, lines: int) -> None:
        calls[:, -1:] |= 0xFF << 2 * (lines % 4 or 4) & 0xFF

    def take(self, calls: Bytes, lines: Indices) -> Bytes:
        # Transposed, one word holds eight markers.
        used, byte_of_line = np.unique(lines // 4, return_inverse=True)
        by_line = np.empty((len(used), -(-len(calls) // 8) * 8), np.uint8)
        by_line[:, : len(calls)] = calls.T if len(used) == calls.shape[1] else calls.T[used]
        words, shifts = by_line.view(np.uint64), (2 * (lines % 4)).astype(np.uint64)
        gathered = np.zeros((-(-len(lines) // 4), words.shape[1]), np.uint64)
        for place in range(4):
            codes = words.take(byte_of_line[place::4], axis=0)
            codes >>= shifts[place::4, None]
            codes &= 0x0303030303030303
            codes <<= 2 * place
            gathered[: len(codes)] |= codes
        return gathered.view(np.uint8)[:, : len(calls)].T

    def dosages(self, calls: Bytes) -> Floats:
        table = np.array([0, 1, 2, np.nan], np.float32)[_CODES_OF_BYTE]
        return table.take(calls, axis=0).reshape(len(calls), 4 * calls.shape[1])

    def is_missing(self, calls: Bytes) -> NDArray[np.bool_]:
        return np.asarray(unpack(calls) == MISSING)

    def moments(self, calls: Bytes) -> ArrayLike:
        words = np.full((len(calls), -(-calls.shape[1] // 8)), 0xFFFFFFFFFFFFFFFF, np.uint64)
        words.view(np.uint8)[:, : calls.shape[1]] = calls
        low, high = words & 0x5555555555555555, (words >> 1) & 0x5555555555555555
        missing, ones, twos = (
            np.bitwise_count(bits).sum(axis=1, dtype=np.int64)
            for bits in (low & high, low & ~high, high & ~low)
        )
        return 32 * words.shape[1] - missing, ones + 2 * twos, ones + 4 * twos

    def recode(self, calls: Bytes, values: NDArray[Any]) -> Bytes:
        codes = np.append(values, MISSING).astype(np.uint8)
        return pack(codes[_CODES_OF_BYTE]).ravel().take(calls)

    @property
    def missing(self) -> float:
        return 0xFF


def unpack(calls: Bytes) -> Bytes:
    """The reverse of `pack` for diploids, with its padding."""
    return _CODES_OF_BYTE.view(np.uint32).ravel().take(calls).view(np.uint8)
