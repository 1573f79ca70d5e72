"""Genotypes as labs and programs export them, and what following each message's advice gives."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_equal

import sowcast
from sowcast import InputError, read_genotypes
from sowcast_plugins.readers.genotypes import long
from tests.readers.panels import save
from tests.readers.test_genotypes import sites

HAPMAP = "rs# alleles chrom pos strand assembly# center protLSID assayLSID panelLSID QCcode a b c\n"
FILLER = "+" + " NA" * 6
FINAL_REPORT = """[Header]
Num SNPs,2
Num Samples,3
[Data]
Sample ID,SNP Name,Allele1 - AB,Allele2 - AB,Allele1 - Forward,Allele2 - Forward,GC Score
a,m1,A,A,T,T,0.8
a,m2,A,B,A,C,0.8
b,m1,A,B,T,C,0.8
b,m2,-,-,-,-,0
c,m1,B,B,C,C,0.8
c,m2,B,B,C,C,0.8
"""
KASP = """KBiosciences genotyping report
Project number,12

SNPs
SNPID,SNPNum,AlleleY,AlleleX,Sequence
m1,1,T,C,AC[T/C]G

Data
DaughterPlate,MasterWell,Call,X,Y,SNPID,SubjectID
1,A01,T:T,0.2,1.4,m1,a
1,A02,Uncallable,0.2,0.4,m1,b
1,A03,C:C,1.2,0.4,m1,c
1,A04,NTC,0.1,0.1,m1,water
2,A02,C:T,0.9,0.8,m1,b
3,A02,T:C,0.9,0.8,m1,b
4,A01,TTA:-,0.9,0.8,m2,a
4,A02,?,0.9,0.8,m2,b
4,A03,TTA:TTA,0.9,0.8,m2,c
"""
PED = "f a 0 0 0 -9 {}\nf b 0 0 0 -9 {}\nf c 0 0 0 -9 {}\n"
MAP = "1 m1 0 5\n1 m2 0 9\n"
STARS = "*,*,*,*,plate,plate,plate\n"

EXPORTS = {
    "FinalReport": (FINAL_REPORT, ["T", "C"]),
    "KASP": (KASP, ["T", "TTA"]),
    "long dosages": ("genotype;marker;dosage\na;m1;2\nb;m1;1\nc;m1;0\na;m2;1\nc;m2;2\n", ["", ""]),
    "deletions": ("id,m1,m2\na,GG,-/T\nb,G-,NN\nc,--,T/T\n", ["G", "T"]),
    "a dash beside two bases": ("id,m1,m2\na,G:G,A:T\nb,G:-,-:-\nc,-:-,T:T\n", ["G", "T"]),
    "TASSEL's gaps": (
        f"{HAPMAP}m1 -/G 1 5 {FILLER} G 0 -\nm2 C/T 1 9 {FILLER} Y - T\n",
        ["G", "T"],
    ),
    "ped with gaps": (
        {"g.ped": PED.format("T T - +", "- T 0 0", "- - + +"), "g.map": MAP},
        ["T", "+"],
    ),
    "ped of 1 and 2": ({"g.ped": PED.format("22 12", "21 00", "11 22"), "g.map": MAP}, ["2", "2"]),
    "ped with comments and an excluded marker": (
        {
            "g.ped": "# of May\n" + PED.format("T T A A A C", "A T A C 0 0", "A A C C C C"),
            "g.map": "# build 4 of the genome\n1 m1 0 5\n1 bad 0 -7\n1 m2 0 9\n",
        },
        ["T", "C"],
    ),
    "DArT's Variant": (
        f"{STARS}MarkerName,Variant,CallRate,RepAvg,a,b,c\nm1r,,1,1,0,1,1\nm1,7:C>T,1,1,1,1,0\n"
        "m2r,,1,1,1,-,0\nm2,9:G>A,1,1,1,-,1\n",
        ["T", "A"],
    ),
    "DArTag": (
        f"{STARS}*,*,*,*,a,b,c\nMarkerID,CallRate,Chrom,ChromPos,91,92,93\nm1,1,1,5,2,1,0\n"
        "m2,0.6,1,9,1,-,2\n",
        ["", ""],
    ),
    "R/qtl": ("height,ID,m1,m2\n,,1,X\n,,0,3.5\n1.2,a,B,H\n0.7,b,H,-\n1.9,c,A,B\n", ["B", "B"]),
    "R/qtl without cM": ("id,m1,m2\n,1,1\n,,\na,BB,AB\nb,AB,NA\nc,AA,BB\n", ["B", "B"]),
    "Axiom": ("#%a=b,c\n" * 300 + "probeset_id\ta\tb\tc\nm1\t2\t1\t0\nm2\t1\t-1\t2\n", ["", ""]),
    "markers' statistics": (
        "snp,PIC,chr,Call rate,a,b,c\nm1,.4,1,1,2,1,0\nm2,.3,1,.7,1,,2\n",
        ["", ""],
    ),
    "lines' statistics": ("id,call_rate,m1,m2\na,1,2,1\nb,0.5,1,\nc,1,0,2\n", ["", ""]),
    "VCF 4.4": (
        re.sub(
            r"VCFv4\.\d",
            "VCFv4.4",
            sites("1 5 m1 A C . . . GT |1|1 /0/1 0/0", "1 9 m2 A G . . . GT |1|0 ./. /1/1"),
        ),
        ["C", "G"],
    ),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_each_export_gives_the_same_calls(tmp_path, monkeypatch, export):
    monkeypatch.setattr(long, "_ROWS_AT_ONCE", 2)
    content, counted = EXPORTS[export]
    genotypes = read_genotypes(save(tmp_path, content))
    assert list(genotypes.lines) == ["a", "b", "c"]
    assert genotypes.markers[["name", "counted"]].T.to_numpy().tolist() == [["m1", "m2"], counted]
    assert_equal(genotypes.dosages(), [[2, 1], [1, nan], [0, 2]])


def test_rows_of_calls_keep_ids_that_look_like_numbers(tmp_path):
    read = read_genotypes(save(tmp_path, "id,marker,dosage\n007,01,2\n7,01,1\n1E5,01,0\n"))
    assert (list(read.lines), list(read.markers["name"])) == (["007", "7", "1E5"], ["01"])


def test_a_dash_is_missing_unless_the_file_shows_deletions(tmp_path):
    read = read_genotypes(save(tmp_path, "id,m1,m2\na,GG,AT\nb,--,TT\n"))
    assert_equal(read.dosages(), [[2, 1], [nan, 2]])


def test_variants_at_one_position_are_told_apart_by_ref(tmp_path):
    text = sites("2 8 . GC G . . . GT 0/0 0/1 1/1", "2 8 . GCC G . . . GT 0/1 0/0 0/0")
    assert list(read_genotypes(save(tmp_path, text)).markers["name"]) == ["2:8_G_GC", "2:8_G_GCC"]


def test_gt_stands_in_for_an_absent_ds(tmp_path):
    text = sites("1 5 m1 A C . . . GT 0/0 0/1 ./.", "1 9 m2 A C . . . GT:DS 1/1 ./.:0.75 0/0:.")
    read = read_genotypes(save(tmp_path, text), {"vcf_field": "DS"})
    assert_equal(read.dosages(), [[0, 2], [1, 0.75], [nan, 0]])


TETRAPLOIDS = {
    "dosages": "id,m1,m2\na,4,1\nb,2,NA\nc,0,3\n",
    "letters": "id,m1,m2\na,GGGG,AAAT\nb,AGAG,NNNN\nc,AAAA,T/T/A/T\n",
    "as in a VCF": "id,m1,m2\na,1/1/1/1,0/0/0/1\nb,0/0/1/1,./././.\nc,0/0/0/0,0/1/1/1\n",
    "-1 to 1": "id,m1,m2\na,1,-0.5\nb,0,NA\nc,-1,0.5\n",
    "a row a call": "id,snp,call\na,m1,BBBB\nb,m1,AABB\nc,m1,AAAA\na,m2,AAAB\nc,m2,ABBB\n",
    "VCF": sites(
        "1 5 m1 A C . . . GT 1 0|1|0|1 0/0/0/0", "1 9 m2 A C . . . GT 0/0/0/1 ./. 0/1/1/1"
    ),
}


@pytest.mark.parametrize("form", TETRAPLOIDS)
def test_tetraploids_take_a_byte_a_call(tmp_path, form):
    read = read_genotypes(save(tmp_path, TETRAPLOIDS[form]), ploidy=None if form == "VCF" else 4)
    assert (read.ploidy, read.calls.nbytes) == (4, 6)
    assert_equal(read.dosages(), [[4, 1], [2, nan], [0, 3]])


def test_a_vcf_shows_its_ploidy_after_an_uncalled_site(tmp_path):
    text = sites("1 5 m1 A C . . . GT ./. . ./.", "1 9 m2 A C,T . . . GT 0/1/2 2/2/2 0/1/.")
    assert_equal(
        read_genotypes(save(tmp_path, text)).dosages().T, [[nan] * 3, [1, 0, nan], [1, 3, nan]]
    )


def test_nine_is_a_dosage_of_a_decaploid(tmp_path):
    assert read_genotypes(save(tmp_path, "id,m\na,9\nb,2\n"), ploidy=10).means.tolist() == [5.5]


@pytest.mark.parametrize(
    ("content", "ploidy", "advice", "dosages"),
    [
        ("id,m1,m2\na,0,3\nb,6,5\n", None, "--ploidy 6", [[0, 3], [6, 5]]),
        ("id,m1\na,AAAG\nb,GGGG\n", None, "--ploidy 4", [[1], [4]]),
        ("id,m1,m2\na,0,2\nb,5,1\n", None, "reader.missing_call=5", [[0, 2], [nan, 1]]),
        ("id,m1,m2\na,0,2\nb,1,1\n", 4, "reader.coding=0/1/2", [[0, 4], [2, 2]]),
        ("id,m1,m2\na,0,2\nb,1,1\n", 4, "reader.coding=copies", [[0, 2], [1, 1]]),
        (
            "id,m1,m2,m3\na,0,2,.25\nb,1,1,.5\n",
            None,
            "reader.coding=copies",
            [[0, 2, 0.25], [1, 1, 0.5]],
        ),
    ],
)
def test_the_advice_of_a_refusal_settles_it(tmp_path, content, ploidy, advice, dosages):
    path = save(tmp_path, content)
    with pytest.raises(InputError, match=re.escape(advice)):
        read_genotypes(path, ploidy=ploidy)
    name, value = re.split("[ =]", advice)
    how = {"ploidy": int(value)} if name == "--ploidy" else {"options": {name: value}}
    assert_allclose(read_genotypes(path, **{"ploidy": ploidy} | how).dosages(), dosages)


def test_a_ds_that_counts_ref_is_refused_for_gt(tmp_path):
    path = save(tmp_path, sites("1 5 m1 A C . . . GT:DS 0/0:1.9 0/1:1 1/1:0.2"))
    with pytest.raises(InputError, match=r"1:5: DS contradicts GT.*reader\.vcf_field=GT"):
        read_genotypes(path, {"vcf_field": "DS"})
    assert read_genotypes(path, {"vcf_field": "GT"}).dosages().tolist() == [[0], [1], [2]]


@pytest.mark.parametrize(
    ("content", "ploidy", "message"),
    [
        (FINAL_REPORT.rsplit("c,m2", 1)[0], None, "5 calls, but its .Header. counts 2 × 3"),
        (KASP + "5,A01,C:C,1,1,m1,a\n", None, "'a' has another call at 'm1'"),
        (KASP + "5,A01,C:C,1,1,m1,\n", None, "row 19 has a call, but not both"),
        (KASP + "5,A01,oops,1,1,m3,a\n", None, "row 19: 'oops' is not a genotype call"),
        ("height,m1,m2\n,1,1\n1.5,A,B\n", None, "R/qtl without a column 'id'"),
        ("id,m1,m2,m3,oil\na,0,2,1,4.1\nb,1,1,0,3.8\n", None, "column oil looks like a trait"),
        ("id,m1,m2\na,0,2\nb,1,1\nc,2,2\nshare,.5,.8\n", None, "row share looks like a trait"),
        ("marker,a,b,CallRate\nm1,0,2,1\nm2,1,1,1\n", None, "column CallRate looks like"),
        (sites("1 5 m A C . . . GT 0/1 0/0/1/1 0/0/0/0"), None, "ploidy 2, but others have 4"),
        (sites("1 5 m A C . . . GT 0/1 0/0 0/0"), 4, "ploidy 2, but .* says 4"),
        ("FID IID PAT MAT SEX PHENOTYPE m_A\nf a 0 0 0 -9 2\n", 4, "ploidy 2, but .* says 4"),
        ("id,m\na,1\n", 1, "--ploidy is a whole number from 2"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_what_cannot_be_read_rightly_is_refused(tmp_path, content, ploidy, message):
    with pytest.raises(InputError, match=message):
        read_genotypes(save(tmp_path, content), ploidy=ploidy)


def test_means_that_fill_missing_calls_are_not_taken_for_a_trait():
    frame = pd.DataFrame({"m1": [0.4, 0.4, 0.4, 2], "m2": [0, 1, 2, 2], "m3": 1}, list("abcd"))
    assert_allclose(read_genotypes(frame).dosages(), frame)


def test_a_trait_in_whole_scores_cannot_be_its_own_marker():
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 3, (40, 6))).add_prefix("m")
    frame = frame.rename(columns={"m3": "Rust (score)"}).rename(index="L{}".format)
    data = sowcast.load(frame, frame.reset_index(names="id"))
    with pytest.raises(InputError, match=r"has a marker called 'Rust .score.'"):
        sowcast.fit(data, "rust")


def test_sparsely_typed_lines_at_the_end_of_an_imputed_table_are_lines():
    rng = np.random.default_rng(0)
    imputed = rng.random((40, 200)) < np.repeat([0.05, 0.8], [37, 3])[:, None]
    frame = pd.DataFrame(np.where(imputed, rng.uniform(0, 2, (40, 200)), 2))
    assert read_genotypes(frame.rename(index="L{}".format)).shape == (40, 200)
