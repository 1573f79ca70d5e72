import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sowcast
from sowcast import InputError, read_genotypes
from sowcast.data import stored
from sowcast.interfaces import Expected
from sowcast.loading.load import open_genotypes
from sowcast_plugins.readers.genotypes import disk
from tests.readers import panels
from tests.readers.panels import FORMATS, VCF_COLUMNS, VCF_HEADER, copies_of_alt, panel, save


def dosages(folder, content, **options):
    return read_genotypes(save(folder, content), options).dosages().tolist()


def sites(*lines, samples="a b c"):
    columns = "\t".join([*VCF_COLUMNS, *samples.split()])
    return VCF_HEADER + "\n".join([columns, *(line.replace(" ", "\t") for line in lines), ""])


@pytest.mark.parametrize("form", FORMATS)
@settings(max_examples=4)
@given(frame=panels.panels, zipped=st.booleans())
def test_every_format_gives_the_same_calls_whole_and_in_blocks(
    tmp_path_factory, form, frame, zipped
):
    path = save(tmp_path_factory.mktemp("panel"), FORMATS[form](frame), zipped)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(disk, "_TILE_BYTES", 1)
        patch.setattr(disk, "_IN_MEMORY_BYTES", 1)
        whole = read_genotypes(path)
        patch.setattr(stored, "_FETCH_BYTES", 2 * frame.shape[1])
        patch.setattr(stored, "_BLOCK_LINES", 4)
        blocks = list(open_genotypes(path).blocks())
    pd.testing.assert_frame_equal(copies_of_alt(whole), frame)
    pd.testing.assert_frame_equal(pd.concat(map(copies_of_alt, blocks)), frame)
    np.testing.assert_allclose(whole.missing, frame.isna().mean())
    assert whole.packed == (form != "vcf dosages")
    assert max(len(block.lines) for block in blocks) <= 4


def test_a_model_from_one_format_scores_every_other_alike(tmp_path):
    frame = panel(30, 40)
    trial = pd.DataFrame(
        {"id": frame.index, "y": frame.fillna(1).iloc[:, :9].sum(axis=1) + np.arange(30) % 3}
    )
    fitted = sowcast.fit(sowcast.load(save(tmp_path, panels.vcf(frame)), trial), "y")
    expected = fitted.predict(frame).set_index("id")["gebv"]
    assert expected.std() > 0.5
    for form in "bed", "raw", "ped", "hapmap", "letters", "dart in two rows", "-1/0/1":
        scores = fitted.predict(save(tmp_path, FORMATS[form](frame[::-1]))).set_index("id")["gebv"]
        np.testing.assert_allclose(scores[expected.index], expected, atol=1e-6, err_msg=form)


def test_bcf_and_workbooks(tmp_path):
    from cyvcf2 import VCF, Writer

    frame = panel()
    text = VCF(str(save(tmp_path, panels.vcf(frame))))
    writer = Writer(str(tmp_path / "g.bcf"), text, mode="wb")
    for site in text:
        writer.write_record(site)
    writer.close()
    frame.drop("=x").to_excel(tmp_path / "g.xlsx", index_label="Line", startrow=2, startcol=1)
    pd.testing.assert_frame_equal(copies_of_alt(read_genotypes(tmp_path / "g.bcf")), frame)
    book = copies_of_alt(read_genotypes(tmp_path / "g.xlsx"))
    pd.testing.assert_frame_equal(book, frame.drop("=x"))
    with pytest.raises(InputError, match="truncated"):
        read_genotypes(save(tmp_path, (tmp_path / "g.bcf").read_bytes()[:-28]))


def test_vcf_splits_sites_by_alt_and_names_the_unnamed(tmp_path):
    text = sites(
        "1 5 rs1 A C,G . . . GT 0/2 1|2 2/.",
        "1 9 . T C . . . GT 0 1 .",
        "1 12 x T . . . . GT 0/0 ./. 0/0",
        "",
    )
    genotypes = read_genotypes(save(tmp_path, text))
    assert genotypes.markers.to_numpy().tolist() == [
        ["rs1_C", "1", 5, "C", "A"],
        ["rs1_G", "1", 5, "G", "A"],
        ["1:9", "1", 9, "C", "T"],
        ["x", "1", 12, "", "T"],
    ]
    nan = np.nan
    np.testing.assert_equal(genotypes.dosages(), [[0, 1, 0, 0], [1, 1, 2, nan], [nan, nan, nan, 0]])


def test_vcf_field_chooses_dosages(tmp_path):
    text = sites("1 5 rs1 A C . . . GT:DS 0/0:0.25 0/1:1 1/1:1.5")
    assert dosages(tmp_path, text) == [[0], [1], [2]]
    assert dosages(tmp_path, text, vcf_field="DS") == [[0.25], [1], [1.5]]


@pytest.mark.parametrize("shift", [0, -1])
def test_fractional_dosages(tmp_path, shift):
    frame = pd.DataFrame(np.random.default_rng(0).uniform(0, 2, (9, 70))).add_prefix("m")
    frame.iloc[2, 3] = np.nan
    for digits in 1, 3, 15:
        text = (frame.round(digits) + shift).to_csv(
            index_label="id", float_format=f"%.{digits}f", na_rep="NA"
        )
        np.testing.assert_allclose(dosages(tmp_path, text), frame.round(digits), atol=2e-7)


@pytest.mark.parametrize(
    "text",
    [
        '"m1" "m2"\n"a 1" 0 2\n"b" 1 0\n',
        "taxa\tm1\tm2\r\n1\ta 1\t0\t2\r\n2\tb\t1\t0\r\n",
        '"","Taxa","m1","m2"\n"1","a 1",0,2\n"2","b",1,0\n',
        "\ufeffPanel of 2024;;\n;;\nGID;m1;m2;\na 1;0;2;\n;;\nb;1;0;\nTotal;1;2;\n",
        "m1,m2,id\r0,2,a 1\r1,0,b",
        "<Numeric>\n<Marker>\tm1\tm2\na 1\t0\t2\nb\t1\t0\n",
        "marker,a 1,b\nm1,0,1\nm2,2,0\n",
        "id,m1,m2\na 1,A,B\nb,H,A\n",
        "id,m1,m2\na 1,0,2\nb,1,0\na 1,0,2\n",
        "id\tm1\tm2\na 1\t0\t2\nb\t1\t0\n".encode("utf-16"),
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    genotypes = read_genotypes(save(tmp_path, text))
    assert (list(genotypes.lines), list(genotypes.markers["name"])) == (["a 1", "b"], ["m1", "m2"])
    assert genotypes.dosages().tolist() == [[0, 2], [1, 0]]


@pytest.mark.parametrize(
    ("calls", "dosages"),
    [
        ("A G H U", [0, 2, 1, np.nan]),
        ("CC TT H NN", [0, 2, 1, np.nan]),
        ("A/A C/C H -", [0, 2, 1, np.nan]),
        ("A G R H", [0, 2, 1, np.nan]),
        ("A B H C D", [0, 2, 1, np.nan, np.nan]),
        ("A H", [0, 1]),
        ("0 2 отсутств", [0, 2, np.nan]),
    ],
)
def test_h_is_a_heterozygote_and_other_codes_are_missing(tmp_path, calls, dosages):
    text = "id,m\n" + "".join(f"line{k},{call}\n" for k, call in enumerate(calls.split()))
    genotypes = read_genotypes(save(tmp_path, text), {"missing_call": ("отсутств",)})
    np.testing.assert_equal(genotypes.dosages()[:, 0], dosages)


def test_what_a_table_leaves_open_is_settled_by_other_inputs_or_options(tmp_path):
    path = save(tmp_path, ",a,b\nm1,0,1\nm2,1,1\n")
    data = sowcast.load(path, pd.DataFrame({"id": ["a"], "y": 1}), options={"reader.coding": "0/1"})
    assert list(data.genotypes.lines) == ["a", "b"]
    (block,) = open_genotypes(path, None, Expected(markers=["m1"], coding="-1/0/1")).blocks()
    assert block.dosages().tolist() == [[1, 2], [2, 2]]
    assert dosages(tmp_path, path.read_text(), lines_in="columns", coding="0/1") == [[0, 2], [2, 2]]
    for code in "5", "Uncallable":
        read = dosages(tmp_path, f"id,m1,m2\na,2,{code}\n", missing_call=code)
        np.testing.assert_equal(read, [[2, np.nan]])


@pytest.mark.parametrize("header", ["CHR SNP (C)M POS COUNTED ALT", "chrom id cM pos alt ref"])
def test_columns_that_describe_markers(tmp_path, header):
    genotypes = read_genotypes(save(tmp_path, f"{header} a b\n3 m1 0 1.200 G A 2 0\n"))
    assert genotypes.markers.to_numpy().tolist() == [["m1", "3", 1200, "G", "A"]]
    assert genotypes.dosages().tolist() == [[2], [0]]


def test_a_third_allele_is_missing(tmp_path, caplog):
    read = dosages(tmp_path, "id,m1\na,AA\nb,AG\nc,GG\nd,AT\n")
    np.testing.assert_equal(read, [[0], [1], [2], [np.nan]])
    assert "over two alleles at 1 of the markers (m1)" in caplog.text


BED = panels.bed(panel())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("id,m1,m2\n", "header but no calls"),
        ("id,m1,m2,m3\na,0,1,2\nb,1,", r"row 3 has 2 calls, but the header names 3.*truncated"),
        (gzip.compress(FORMATS["0/1/2"](panel(50, 50)).encode())[:-40], "truncated"),
        ("id,m1,m2\na,0,2\nb,1,1\na,0,1\n", r"'a' is duplicated.*conflicting.*\(m2\)"),
        ("id,m1,m1\na,0,2\n", "marker 'm1' twice"),
        ("id,m1,m2\na,0,2\n,1,1\n", "number 2 has no ID"),
        ("m1,m2\n0,2\n1,1\n0,0\n", "has no IDs"),
        (
            "id,m1,m2\na,0,2\nb,4,1\n",
            r"row 3, column 'm1': 4 is not a dosage.*--ploidy 4",
        ),
        ("id,m1,m2\na,0,2\nb,1,oops\n", "row 3, column 'm2': 'oops' is not a"),
        ("id,m1,m2\na,AA,AG\nb,AAGG,GG\n", "row 3, column 'm1': 'AAGG' is not a genotype"),
        ("id,environment,yield\na,Urbana_2012,3.5\n", "Is this a genotype file"),
        ("@DATE  SRAD\n82001   5.9\n", "given as genotypes, but it is a dssat file"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "not text"),
        (sites("1 5 rs1 A C . . . DS 0 3.5 1"), "site 1:5 has the dosage 3.5"),
        (sites("1 5 a A C . . . GT 0/0 0/1 1/1", "1 6 b A C . . . GT 0/0"), "truncated.*after 1:5"),
        (sites("1 5 a A C . . . GT 0/0 0/1 1/1", "1 6 b A"), "truncated.*after 1:5"),
        (gzip.compress(panels.vcf(panel(50, 50)).encode())[:-40], "truncated"),
        (sites("1 5 a A C . . . GT 0/0 0/1", samples="a a"), "'a' is duplicated"),
        (sites(), "no sites"),
        (BED | {"g.bed": BED["g.bed"][:-1]}, "has 11 bytes of calls.*truncated"),
        (BED | {"g.bed": b"\x6c\x1b\x00" + BED["g.bed"][3:]}, "a row for each marker"),
        (BED | {"g.fam": BED["g.fam"].replace("F NA", "G 007")}, "reader.plink_id=fid_iid"),
        (BED | {"g.bim": BED["g.bim"][:-4]}, r"g\.bim, row 6 does not have 6 columns"),
        ({"g.bed": BED["g.bed"]}, r"needs .*g\.bim beside it"),
        (panels.dart(panel(), True).rsplit("\n", 2)[0], "do not come in pairs"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_bad_files_get_one_clear_message(tmp_path, capfd, content, message):
    with pytest.raises(InputError, match=message) as refusal:
        read_genotypes(save(tmp_path, content))
    assert str(tmp_path) in str(refusal.value)
    assert capfd.readouterr().err == ""


def test_an_id_in_two_families_is_two_lines_as_advised(tmp_path):
    files = {"g.ped": "F a 0 0 0 -9 A A\nG a 0 0 0 -9 A C\n", "g.map": "1 m1 0 5\n"}
    with pytest.raises(InputError, match=r"reader\.plink_id=fid_iid"):
        read_genotypes(path := save(tmp_path, files))
    read = read_genotypes(path, {"reader.plink_id": "fid_iid"})
    assert (list(read.lines), read.dosages().tolist()) == (["F_a", "G_a"], [[0], [1]])


@pytest.mark.parametrize("form", ["table", "hapmap", "frame"])
def test_a_table_of_0_and_1_can_say_what_1_means(tmp_path, form, caplog):
    frame = panel().clip(upper=1)
    write = {"table": panels.table, "hapmap": panels.hapmap}.get(form)
    given = save(tmp_path, write(frame, panels.fixed(0, 1, 2, "NA"))) if write else frame
    np.testing.assert_equal(read_genotypes(given).dosages(), frame.to_numpy())
    assert "If 1 is presence or a homozygote, give --set reader.coding=0/1" in caplog.text
    for coding, copies in ("0/1", 2), ("0/1/2", 1):
        found = read_genotypes(given, {"reader.coding": coding}).dosages()
        np.testing.assert_equal(found, copies * frame.to_numpy())
