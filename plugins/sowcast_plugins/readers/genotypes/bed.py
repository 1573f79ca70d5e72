"""The calls of a PLINK 1 .bed file: three bytes, then a row of two-bit codes for each marker.

Its codes 00, 01, 10 and 11 are 2, missing, 1 and 0 copies of the first allele.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sowcast.interfaces import Genotypes, InputError, Source
from sowcast_plugins.readers.genotypes.disk import DiskMatrix, columns_of, stacked

MAGIC = b"\x6c\x1b\x01"


def open_bed(bed: Source, lines: int, markers: int) -> DiskMatrix:
    """The rows of a file that has so many lines and markers."""
    width = -(-lines // 4)
    if not bed.start.startswith(MAGIC):
        raise InputError(
            f"{bed} is not a PLINK bed file with a row for each marker. If it is an old one, "
            "write it again with plink --make-bed."
        )
    if bed.gzipped:
        matrix = DiskMatrix(width, np.uint8, offset=len(MAGIC))
        with bed.open() as file:
            while chunk := file.read(1 << 20):
                matrix.append(chunk)
    else:
        matrix = DiskMatrix(width, np.uint8, bed.path.open("rb"), len(MAGIC))
    if matrix.size != width * markers:
        raise InputError(
            f"{bed} has {matrix.size:,} bytes of calls, but {lines:,} lines × {markers:,} markers "
            f"take {width * markers:,}. It is truncated, or its .bim and .fam are of another set."
        )
    return matrix


def read_bed(matrix: DiskMatrix, markers: int, lines: slice) -> NDArray[np.uint8]:
    """The packed calls of a run of lines."""
    tiles = matrix.tiles(columns=columns_of(lines, packed=True))
    recoded = ((rows, ~bits & 0xAA | (bits ^ bits >> 1) & 0x55) for rows, bits in tiles)
    return stacked(recoded, markers)


def write_bed(genotypes: Genotypes, path: Path) -> None:
    """Write packed genotypes."""
    padding = -len(genotypes.lines) % 4
    with path.open("wb") as file:
        file.write(MAGIC)
        for block in genotypes.blocks():
            calls = genotypes.calls[block]
            bits = ~calls & 0xAA | ~(calls ^ calls >> 1) & 0x55
            bits[:, -1] &= 0xFF >> 2 * padding
            file.write(bits.tobytes())
