import unicodedata

import numpy as np
import pytest

from hbdseg.analysis.mapping.study import covariate_numbers
from hbdseg.errors import DataError
from hbdseg.results.tables import write_table
from hbdseg.tables.sample_names import read_sample_names, select_samples
from hbdseg.tables.sample_sheet import read_sample_sheet, sheet_from_facts

SAMPLES = ["ann", "bob", "cat", "dan"]
AWKWARD = ["NA", "001", "1", "a_b", "a b", "../x", "Zo\u00e9", "=1+1", '"q', "#7", "sample", "a,b"]


@pytest.fixture
def read(tmp_path):
    def read(text, samples=SAMPLES, name="sheet.txt", **options):
        (tmp_path / name).write_bytes(text.encode())
        return read_sample_sheet(tmp_path / name, samples, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "sample\tsex\tphenotype\nbob\tmale\tunaffected\nann\tfemale\taffected\ncat\tNA\tNA\n",
        '\ufeff"Sample ID","SEX","Phenotype"\r\n"bob","M","control"\r\n"ann","F","Case"\r\ncat,,\r\n',
        "Sample sheet;;\nPopulation;Wales;\n;;\nID;Gender;Affected\n\nbob;1;0\nann ; 2 ; 1\n;;\ncat\n",
        "# made by hand\nsex  sample  pheno\n1  bob  1.0\n2  ann  2.0\n0  cat  -9",
        '"sample" "sex" "phenotype"\n"1" "bob" "M" 0\n"2" "ann" "F" 1\n"3" "cat" NA NA\n',
        'sample,sex,phenotype,note\nbob,M,0,"two\nlines"\nann,F,1,\ncat,,,\nann,F,1,\n',
        "patient\tsex\tphenotype\nbob\tM\t0\nann\tF\t1\ncat\n",
        "fam bob 0 0 1 1\nfam ann 0 0 2 2\nfam cat bob ann 0 0\n",
        "fam bob 0 0 1 1 A A\nfam ann 0 0 2 2 A C\nfam cat bob ann 0 0 C C\n",
        "#FID\tIID\tSEX\tPHENO1\nf\tbob\t1\t1\nf\tann\t2\t2\nf\tcat\tNA\tNA\n",
        "The family of ann\nsample,sex,phenotype\nbob,M,0\nann,F,1\ncat\n",
        "sep=;\nsample;sex;phenotype;;\nbob;M;0;;\nann;F;1;;\ncat;;;;\n",
        "bob,control,male\nann,case,female\ncat\n",
    ],
)
def test_forms_of_one_sheet(read, text):
    sheet = read(text)
    assert sheet.listed.tolist() == [True, True, True, False]
    assert sheet.sex == ["female", "male", None, None]
    np.testing.assert_array_equal(sheet.affected, [1, 0, np.nan, np.nan])
    assert sheet.population is None


def test_headerless_populations(read):
    sheet = read("bob\tNavajo Churro\nann\tJacobs\ncat\tjacobs\n")
    assert sheet.population == ["Jacobs", "Navajo Churro", "Jacobs", None]
    assert sheet.affected is None


def test_covariates(read):
    sheet = read("sample;Age;Site;Income\nann;41,5;Leeds;1,200\nbob;NA;York;900\ncat;-3;York;\n")
    np.testing.assert_array_equal(covariate_numbers(sheet, "age"), [41.5, np.nan, -3, np.nan])
    assert covariate_numbers(sheet, "site") is None
    assert sheet.columns["site"] == ["Leeds", "York", "York", ""]
    with pytest.raises(DataError, match="decimals or thousands"):
        covariate_numbers(sheet, "income")


@pytest.mark.parametrize("typed", ["1,234.5", "1.234,5", "1 234,5", "1\u202f234,5", "1'234.5", "1234,5"])
def test_covariates_with_thousands_separators(read, typed):
    assert covariate_numbers(read(f"sample;milk\nann;{typed}\nbob;-900\n", SAMPLES[:2]), "milk").tolist() == [
        1234.5,
        -900,
    ]


@pytest.mark.parametrize(
    "cells", [("1.200", "900,5"), ("1.200", "1.200.000"), ("1,200", "1,200,000"), ("1,200", "1,300.5")]
)
def test_a_thousands_separator_is_not_read_as_a_decimal_mark(read, cells):
    with pytest.raises(DataError, match="decimals or thousands"):
        covariate_numbers(read("sample;milk\nann;{}\nbob;{}\n".format(*cells)), "milk")


def test_a_typing_error_does_not_turn_numbers_into_groups(read):
    samples = [f"s{number}" for number in range(20)]
    sheet = read("sample,age\ns0,about 5\n" + "".join(f"s{age},{age}\n" for age in range(1, 20)), samples)
    with pytest.raises(DataError, match="'about 5' among numbers"):
        covariate_numbers(sheet, "age")


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_our_own_table_with_awkward_names(tmp_path, form):
    populations = [f"={number}" for number in range(len(AWKWARD))]
    names = [unicodedata.normalize(form, name) for name in AWKWARD]
    write_table(tmp_path / "samples.tsv", {"sample": names, "f": [0.1] * len(names), "population": populations})
    assert read_sample_sheet(tmp_path / "samples.tsv", AWKWARD[::-1]).population == populations[::-1]


def test_plinks_joined_names(read):
    assert read("f a 0 0 2 -9\nf b 0 0 1 -9\n", ["f_b", "f_a"], "x.fam").sex == ["male", "female"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sample,sex\nann,F\nBobb,M\n", "line 3: no sample 'Bobb' in the genotypes; did you mean 'bob'"),
        ("anne\tA\nbob\tB\n", "line 1: no sample 'anne'"),
        ("patient,phenotype\nanne,affected\nbob,unaffected\n", "line 2: no sample 'anne'"),
        ("sample,sex\nann,F\nann,M\n", "line 3: 'ann' is also on line 2"),
        ("sample,sex\nann,F\nbob,mael\n", "line 3: sex is 'mael'"),
        ("sample,sex\nann,0\nbob,1\n", "either way"),
        ("sample,phenotype\nann,1\nbob,1\n", "either way"),
        ("sample,phenotype\nann,1.7\n", "line 2: the phenotype is '1.7'"),
        ("ann\t1\nbob\t2\n", "add a header"),
        ("f ann 1\nf bob 2\n", "add a header"),
        ("ann,female,seen twice\nbob,male,moved\n", "add a header"),
        ("f1 ann\nf2 bob\n", "add a header"),
        ("Kent ann f1\nKent bob f2\nYork cat f3\n", "add a header"),
        ("ann\tasthma\nbob\tcontrol\n", "line 1: the phenotype is 'asthma'"),
        ("anne\taffected\nbob\tunaffected\n", "line 1: no sample 'anne'"),
        ("sample,sex,Sex\nann,F,M\n", "two columns"),
        ("sample population sex\nann F\n", "line 2: 2 cells where there are 3"),
        ("sample,age\nann,4\nbob,4,5\n", "line 3: 3 cells"),
        ('sample,population\nann,"A\nbob,B\n', "line 2: a quotation mark"),
        ("sample,sex\n", "no rows"),
        ("\n", "empty"),
    ],
)
def test_refusals_name_the_cause(read, text, message):
    with pytest.raises(DataError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("yes", "no"), [("patient", "control"), ("Case", "CTRL"), ("affected", "healthy"), ("Patients", "Controls")]
)
@pytest.mark.parametrize("family", ["", "f1\t"])
def test_headerless_phenotypes_are_not_populations(read, yes, no, family):
    sheet = read(f"{family}ann\t{yes}\n{family}bob\t{no}\n", SAMPLES[:2])
    assert (sheet.affected.tolist(), sheet.population) == ([1, 0], None)


@pytest.mark.parametrize(
    ("text", "samples", "name", "populations"),
    [
        ("f1 ann Kent\nf2 bob York\n", ["ann", "bob"], "x.txt", ["Kent", "York"]),
        ("ann ann Kent\nbob bob York\n", ["ann", "bob"], "x.txt", ["Kent", "York"]),
        ("ann ann\nbob bob\n", ["ann", "bob"], "x.txt", None),
        ("0 ann Kent\n0 bob York\n", ["ann", "bob"], "x.txt", ["Kent", "York"]),
        ("f 1 Kent\ng 1 York\n", ["f_1", "g_1"], "x.txt", ["Kent", "York"]),
        ("f1 ann\t0\nf2 bob\t1\n", ["ann", "bob"], "plink.cluster2", ["0", "1"]),
        ("FID IID CLUSTER\nf1 ann 1\nf2 bob 2\n", ["ann", "bob"], "x.txt", ["1", "2"]),
    ],
)
def test_plinks_cluster_files_give_populations(read, text, samples, name, populations):
    assert read(text, samples, name).population == populations


def test_an_earlier_runs_table_with_an_added_column(read):
    sheet = read(
        "sample\tf\tsegments\theterozygosity\tf_is\tcontamination\tsex\tnote\tphenotype\n"
        "1\t0.1\t2\t0.31\t-0.02\tNA\tNA\tfew markers, no fit\taffected\n2\t0\t1\t0.3\t1e-05\t0\tmale\t.\tunaffected\n",
        ["2", "1"],
    )
    assert (sheet.sex, sheet.affected.tolist(), sheet.population) == (["male", None], [0, 1], None)
    assert covariate_numbers(sheet, "f_is").tolist() == [1e-5, -0.02]


def test_names_that_a_spreadsheet_took_for_numbers(read):
    sheet = read("id;pop\n7;A\n12.0;B\n1e+05;C\n30,0;D\n", ["0030", "007", "12", "100000"])
    assert sheet.population == ["D", "A", "B", "C"]
    assert read("id,pop\n7,other\n007,A\n", ["007"], allow_unknown=True).population == ["A"]
    for typed, samples in (("7", ["07", "007"]), ("007", ["7"]), ("1.23457E+11", ["123456789012"])):
        with pytest.raises(DataError, match="line 2: no sample"):
            read(f"id,pop\n{typed},A\n", samples)


def test_unknown_rows_can_be_skipped_and_still_fix_the_coding(read):
    sheet = read("sample,phenotype\nzed,2\nann,1\n", ["ann"], allow_unknown=True)
    assert (sheet.unknown, sheet.affected.tolist()) == (1, [0])


@pytest.mark.parametrize("header", ["", "All animals\nsample;breed\n"])
def test_one_known_sample_far_down(read, header):
    text = header + "".join(f"s{number};Breed {number}\n" for number in range(2000))
    sheet = read(text, ["s1500"], allow_unknown=True)
    assert (sheet.population, sheet.unknown) == (["Breed 1500"], 1999)


def test_plinks_own_columns():
    sheet = sheet_from_facts({"sex": ["1", "2", "0", "NA"], "phenotype": ["2", "1", "0", "-9"]}, SAMPLES)
    assert sheet.sex == ["male", "female", None, None]
    np.testing.assert_array_equal(sheet.affected, [1, 0, np.nan, np.nan])
    for phenotypes in (["1.5", "2", "1", "1"], ["-9"] * 4):
        assert sheet_from_facts({"phenotype": phenotypes}, SAMPLES).affected is None
    assert sheet_from_facts({}, SAMPLES).sex == [None] * 4


def test_selecting_samples(tmp_path):
    (tmp_path / "names").write_bytes(b'\xef\xbb\xbfID\r\na b\r\n\r\n"001"\r\nNA \r\n001')
    assert select_samples(read_sample_names(tmp_path / "names"), AWKWARD).tolist() == [0, 1, 4]


@pytest.mark.parametrize(("typed", "meant"), [("s01234", "S01234"), ("S01234x", "S01234"), ("07", "007")])
def test_nearest_name_among_many(typed, meant):
    with pytest.raises(DataError, match=f"did you mean '{meant}'"):
        select_samples([typed], [f"S{number:05}" for number in range(20_000)] + ["007", "17"])
