"""VCF and BCF, through htslib."""

from __future__ import annotations

import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import attrs
import numpy as np
from numpy.typing import NDArray

from sowcast.interfaces import (
    InputError,
    Reader,
    Source,
    StoredGenotypes,
    coding,
    marker_table,
    option,
    pack,
)
from sowcast_plugins.readers.genotypes.disk import DiskMatrix, columns_of, stacked

_BATCH_CALLS = 1 << 20
_BGZF_START = b"BC\x02\x00"
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_UNCALLED, _NO_COPY = -1, -2
"""What stands for a missing allele, and for those past the end of a call of lower ploidy."""


@attrs.frozen(kw_only=True)
class Vcf(Reader):
    """VCF or BCF. ALT is counted, and a site with several is a marker for each.

    Those markers are named ``ID_ALT``. ``DS`` is refused if at some site it is nearer to the
    opposite homozygote than to ``GT``, in most homozygous calls.
    """

    name = "vcf"
    reads = "genotypes"

    vcf_field: Literal["GT", "DS"] | None = option(
        None, "The field to read. Default: GT, or DS if the first site has no GT."
    )

    def recognises(self, source: Source) -> bool:
        return source.start.startswith(b"BCF\x02") or source.head.startswith(
            ("##fileformat=VCF", "#CHROM\tPOS")
        )

    def read(self, source: Source) -> StoredGenotypes:
        _refuse_cut_blocks(source)
        if not re.match(r"##fileformat=VCFv4\.[4-9]", source.head):
            return self._read(source, None)
        # From VCF 4.4 a call may open with a mark of its phase, which htslib cannot read.
        with tempfile.NamedTemporaryFile(suffix=".vcf") as copy, source.open() as file:
            copy.writelines(line.replace(b"\t|", b"\t").replace(b"\t/", b"\t") for line in file)
            copy.flush()
            return self._read(attrs.evolve(source, path=Path(copy.name), name=str(source)), None)

    def _read(self, source: Source, ploidy: int | None) -> StoredGenotypes:
        vcf = _open(source)
        try:
            return self._stored(vcf, source, ploidy)
        except _HigherPloidy as found:
            return self._read(source, found.args[0])
        finally:
            vcf.close()

    def _stored(self, vcf: Any, source: Source, ploidy: int | None) -> StoredGenotypes:
        lines = np.array(vcf.samples, object)
        if not len(lines):
            raise InputError(f"{source} lists sites but no samples, so it holds no genotypes.")
        if (first := next(remaining := _sites(vcf, source), None)) is None:
            raise InputError(f"{source} has a header but no sites. It may be truncated.")
        stated = "GT" in first.FORMAT
        field = self.vcf_field or ("GT" if stated else "DS")
        ploidy = ploidy or (2 if stated else source.expected.ploidy or 2)
        whole, sites, with_field = field == "GT", [], False
        columns = partial(columns_of, packed=whole and ploidy == 2)
        matrix = DiskMatrix(columns(slice(0, len(lines))).stop, np.uint8 if whole else np.float32)
        batch: list[NDArray[Any]] = []
        for site in chain([first], remaining):
            with_field |= field in site.FORMAT
            if "GT" not in site.FORMAT and field not in site.FORMAT:
                raise _lacks(field, site, source)
            batch += (_copies if whole else _dosages)(site, source, ploidy)
            sites += [
                (site.ID or "", site.CHROM, site.POS, alt, site.REF) for alt in site.ALT or [""]
            ]
            if len(batch) * len(lines) > _BATCH_CALLS:
                _flush(batch, matrix, ploidy)
        if not with_field:
            raise _lacks(field, first, source)
        _flush(batch, matrix, ploidy)
        source.notes.append(f"field {field}")
        names, *described = zip(*sites, strict=True)
        fields = ("chromosome", "position", "counted", "other")
        markers = marker_table(names, **dict(zip(fields, map(list, described), strict=True)))

        def calls(run: slice) -> NDArray[Any]:
            return stacked(matrix.tiles(columns=columns(run)), len(markers))

        return StoredGenotypes(lines, markers, calls, str(source), packed=whole, ploidy=ploidy)


class _HigherPloidy(Exception):
    """A site has calls of this ploidy, with which the file must be read again."""


def _open(source: Source) -> Any:
    from cyvcf2 import VCF
    from cyvcf2.cyvcf2 import set_htslib_log_level

    set_htslib_log_level(0)
    try:
        return VCF(str(source.path.absolute()), gts012=True, strict_gt=True)
    except Exception:  # cyvcf2 raises no narrower class.
        header = source.start.partition(b"\n#CHROM")[2].partition(b"\n")[0]
        samples = Counter(header.decode(errors="replace").strip().split("\t")[8:])
        if again := [sample for sample, count in samples.items() if count > 1]:
            raise InputError(
                f"{source}: the ID {again[0]!r} is duplicated, which VCF does not allow. "
                "Remove one of the two, or give each its own ID."
            ) from None
        raise InputError(
            f"{source} has a truncated or damaged VCF header. It must be plain UTF-8 without a "
            "byte-order mark, from ##fileformat to a line #CHROM with tabs between the samples."
        ) from None


def _refuse_cut_blocks(source: Source) -> None:
    """htslib reads a BGZF file that was cut between two blocks without complaint."""
    with source.path.open("rb") as file:
        if file.read(16)[12:] == _BGZF_START:
            file.seek(max(0, source.path.stat().st_size - len(_BGZF_END)))
            if file.read() != _BGZF_END:
                raise InputError(f"{source} is truncated: it lacks its last block. Copy it again.")


def _sites(vcf: Any, source: Source) -> Iterator[Any]:
    last = None
    try:
        for site in filter(lambda site: site.CHROM, vcf):  # htslib gives blank lines as sites.
            if not site.FORMAT:
                raise EOFError
            yield (last := site)
    except Exception:
        where = "the first site" if last is None else f"the site after {last.CHROM}:{last.POS}"
        raise InputError(
            f"{source} is truncated or damaged at {where}. Copy it again, or correct that line."
        ) from None


def _place(site: Any, source: Source) -> str:
    return f"{source}, site {site.CHROM}:{site.POS}"


def _lacks(field: str, site: Any, source: Source) -> InputError:
    return InputError(
        f"{_place(site, source)} has the fields {':'.join(site.FORMAT)}, but not {field}. "
        "Choose GT or DS with --set reader.vcf_field=FIELD."
    )


def _copies(site: Any, source: Source, ploidy: int) -> list[NDArray[Any]]:
    """The codes of each ALT. A partial call is missing, and a haploid call is a homozygote."""
    if (most := site.ploidy) > ploidy:
        if most > coding.MAX_PLOIDY:
            raise InputError(
                f"{_place(site, source)} has ploidy {most}. At most {coding.MAX_PLOIDY} is read."
            )
        raise _HigherPloidy(most)
    alts = max(1, len(site.ALT))
    if most == ploidy == 2 and alts == 1:
        return [site.gt_types.astype(np.uint8)]
    alleles = np.ascontiguousarray(site.genotype.array()[:, :most].T)
    copies = (alleles != _NO_COPY).sum(axis=0)
    called = (alleles != _UNCALLED).all(axis=0) & (copies > 0)
    if (lower := called & (copies > 1) & (copies < ploidy)).any():
        raise InputError(
            f"{_place(site, source)} has a call of ploidy {copies[lower][0]}, but others have "
            f"{ploidy}. Call all samples at one ploidy, or give each ploidy a file of its own."
        )
    each = np.where(copies == 1, ploidy, 1)
    return [
        np.where(called, each * (alleles == alt).sum(axis=0), ploidy + 1).astype(np.uint8)
        for alt in range(1, alts + 1)
    ]


def _dosages(site: Any, source: Source, ploidy: int) -> list[NDArray[Any]]:
    """DS for each ALT, and GT where there is none: PLINK 2 writes no DS for a certain call."""
    if "GT" not in site.FORMAT:
        return list(_stated_dosages(site, source, ploidy))
    codes = np.array(_copies(site, source, ploidy), np.float32)
    calls = np.where(codes > ploidy, np.nan, codes)
    if "DS" not in site.FORMAT:
        return list(calls)
    dosages = _stated_dosages(site, source, ploidy)
    apart = np.abs(dosages - calls)
    if (contrary := apart > ploidy / 2).any():
        homozygous = (calls % ploidy == 0) & (apart == apart)
        if 2 * contrary.sum() > homozygous.sum():
            raise InputError(
                f"{_place(site, source)}: DS contradicts GT, with {dosages[contrary][0]:g} for "
                f"{calls[contrary][0]:g} copies of ALT. Read GT, with --set reader.vcf_field=GT."
            )
    return list(np.where(np.isnan(dosages), calls, dosages))


def _stated_dosages(site: Any, source: Source, ploidy: int) -> NDArray[Any]:
    """ALTs × lines."""
    try:
        values = site.format("DS")
    except Exception:  # A type that cyvcf2 does not know.
        values = None
    alts = max(1, len(site.ALT))
    if values is None or values.dtype.kind != "f" or values.shape[1] > alts:
        raise InputError(
            f"{_place(site, source)}: DS must be declared Type=Float, one for each ALT."
        )
    if (outside := (values < 0) | (values > ploidy + 0.001)).any():
        raise InputError(
            f"{_place(site, source)} has the dosage {values[outside][0]:g}, which is not from 0 "
            f"to {ploidy}. If the lines are polyploid and the file has no GT, give --ploidy."
        )
    dosages = np.full((alts, len(values)), np.nan, np.float32)
    dosages[: values.shape[1]] = np.minimum(values, ploidy).T
    return dosages


def _flush(batch: list[NDArray[Any]], matrix: DiskMatrix, ploidy: int) -> None:
    if batch:
        rows = np.array(batch)
        matrix.append(pack(rows, ploidy) if matrix.dtype == np.uint8 else rows)
        batch.clear()
