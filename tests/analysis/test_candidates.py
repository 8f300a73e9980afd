import os
import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from cyvcf2 import VCF, Writer

import hbdseg
from hbdseg import DataError, map_regions
from hbdseg.analysis.mapping.candidates.effects import EffectReader
from hbdseg.results.tables import read_table
from hbdseg.simulate import SCENARIOS, simulate

HEADER = [
    "##fileformat=VCFv4.2",
    "##contig=<ID=1>",
    "##contig=<ID=X>",
    '##INFO=<ID=CSQ,Number=.,Type=String,Description="From VEP. Format: Allele|Consequence|IMPACT|SYMBOL|gnomAD_AF">',
    '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
    '##FORMAT=<ID=DP,Number=1,Type=Integer,Description="Depth">',
]


def write_vcf(path, records, samples="s0 s1 s2 s3"):
    """A record is its CHROM, POS, ID, REF, ALT, INFO and calls, with spaces between them."""
    lines = [f"#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT {samples}"]
    for record in records:
        *site, info, calls = record.split(" ", 6)
        lines.append(" ".join([*site, ".", "PASS", info, "GT:DP", calls]))
    path.write_text("\n".join([*HEADER, *(line.replace(" ", "\t") for line in lines)]) + "\n")
    return path


@pytest.fixture
def family(result_of):
    """Affected brothers s0 and s1, HBD over 1:1,000,001-5,000,000, with their healthy father s2 and mother s3."""
    posterior = np.zeros((4, 200))
    posterior[:2, 10:50] = 1
    return result_of(posterior, [1, 1, 0, 0], {"1": 100, "X": 100}, [0, 0, 0, 1], sex=["male"] * 3 + ["female"])


FITS = "1/1:30 1/1:20 0/1:40 0/1:50"
RECORDS = [
    f"1 1100000 rs1 A C CSQ=C|stop_gained|HIGH|COMMON|0.2 {FITS}",
    f"1 1200000 . A C CSQ=C|synonymous_variant|LOW|SILENT|0.00001 {FITS}",
    f"1 1300000 . A C CSQ=C|missense_variant|MODERATE|SCARCE|0.005 {FITS}",
    f"1 1400000 . A C CSQ=C|intron_variant|MODIFIER|NEAR|,C|missense_variant|MODERATE|NOVEL| {FITS}",
    "1 1500000 rs5 AT GT,A CSQ=GT|stop_gained|HIGH|OTHER|0.4,A|frameshift_variant|HIGH|CAUSE|0.0001 "
    "2/2:30 2/2:20 1/2:40 0/2:50",
    "1 1600000 . A C CSQ=C|stop_gained|HIGH|HEALTHY| 1/1:30 1/1:20 1/1:40 0/1:50",
    "1 1700000 . A C . 0/0:30 0/0:20 0/1:40 0/0:50",
]
RANKED = ["CAUSE", "NOVEL", "SCARCE", "SILENT", "COMMON"]


def test_rare_and_damaging_come_first_and_the_vcf_keeps_whole_records(family, tmp_path):
    vcf = write_vcf(tmp_path / "in.vcf", RECORDS)
    found = map_regions(family, vcf=vcf)
    assert found.summary["rare_and_damaging"] == 3
    found.write(tmp_path / "out")
    table = read_table(tmp_path / "out/candidates.tsv")
    assert " ".join(table.columns[:10]) == (
        "region chrom position ref alt filter affected_hom affected_missing unaffected_het unaffected_missing"
    )
    assert table["gene"].tolist() == RANKED
    facts = ["rank", "id", "ref", "alt", "consequence", "frequency", "GT:s0", "DP:s0", "GT:s2", "GT:s3", "DP:s3"]
    assert table.loc[0, facts].tolist() == [
        1,
        "rs5",
        "AT",
        "A",
        "frameshift_variant",
        1e-4,
        "1/1",
        30,
        "1/2",
        "0/1",
        50,
    ]
    written = list(VCF(tmp_path / "out/candidates.vcf"))
    assert [record.INFO["HBDSEG_RANK"] for record in written] == [5, 4, 3, 2, (None, 1)]
    for record in written:
        del record.INFO["HBDSEG_RANK"]
    assert list(map(str, written)) == list(map(str, VCF(vcf)))[:5]


def test_a_bcf_and_a_pipe_give_the_same(family, tmp_path):
    vcf = write_vcf(tmp_path / "in.vcf", RECORDS)
    reader = VCF(vcf)
    writer = Writer(str(tmp_path / "in.bcf"), reader, "wb")
    for record in reader:
        writer.write_record(record)
    writer.close()
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[vcf.read_bytes()], daemon=True).start()
    for other in ("pipe", "in.bcf"):
        pd.testing.assert_frame_equal(*(map_regions(family, vcf=path).candidates for path in (vcf, tmp_path / other)))


def test_one_file_a_sample(family, tmp_path):
    stop = "CSQ=-|frameshift_variant|HIGH|CAUSE|"
    own = {
        "s0": [f"1 1500000 rs5 AT A {stop} 1/1:30", "1 1600000 . A C . 1/1:30", "1 1700000 . A C . 1/1:30"],
        "s1": [f"1 1500000 rs5 AT A {stop} 1/1:20", "1 1600000 . A C . 1/1:30", "1 1800000 . A C . 1/1:30"],
        "s2": ["chr1 1500000 . ATT A,AT . 1/2:40", "chr1 1600000 . A C . 1/1:30"],
        "s3": ["1 1500000 . A G . 0/0:9", "1 1900000 . A G . 1/1:30"],
    }
    found = map_regions(family, vcf=[write_vcf(tmp_path / name, own[name], name) for name in reversed(own)])
    [row] = found.candidates.to_dict("records")
    assert [row[name] for name in ("position", "unaffected_het", "GT:s1", "DP:s1", "GT:s2")] == [
        1500000,
        1,
        "1/1",
        20,
        "1/2",
    ]
    assert [row[name] for name in ("id", "ref", "alt", "gene")] == ["rs5", "AT", "A", "CAUSE"]
    found.write(tmp_path / "out")
    [record] = VCF(tmp_path / "out/candidates.vcf")
    assert str(record).split()[8:] == ["GT:DP", "1/1:30", "1/1:20", "1/.:40", "0/0:9"]


@pytest.mark.parametrize(("ref", "alt"), [("0/0", "1/1"), ("0", "1")])
def test_males_are_hemizygous_on_x(family, tmp_path, ref, alt):
    records = [
        "1 1700000 . A C . 0/0:30 0/0:20 0/1:40 0/0:50",
        f"X 100 . A C . {alt}:30 {alt}:30 {ref}:30 0/1:30",
        f"X 200 . A C . {alt}:30 {alt}:30 {alt}:30 0/1:30",
        f"X 300 . A C . {alt}:30 {alt}:30 {alt}:3 0/1:30",  # few reads cannot hide another allele of his
        f"X 400 . A C . {alt}:30 {ref}:30 {ref}:30 0/1:30",
        f"X 500 . A C . {alt}:30 {alt}:30 {ref}:30 1/1:30",
        f"X 90000000 . A C . {alt}:30 .:0 {ref}:30 0/1:30",
    ]
    found = map_regions(family, vcf=write_vcf(tmp_path / "in.vcf", records)).candidates
    assert found[["position", "found_in", "affected_missing", "unaffected_het", "GT:s0"]].to_numpy().tolist() == [
        [100, "X", 0, 1, alt],
        [90_000_000, "X", 1, 1, alt],
    ]


def test_no_variant_in_everybodys_segments_or_runs_is_left_out(family, tmp_path):
    def bed(*rows):
        return pd.DataFrame([("1", start * 10**6, end * 10**6, name) for start, end, name in rows], columns=names)

    names = family.segments.columns
    segments = bed((1, 5, "s0"), (1, 5, "s1"), (4, 5, "s3"))
    result = replace(family, segments=segments, runs=bed((1, 6, "s0"), (8, 9, "s0"), (1, 7, "s1"), (8, 9, "s1")))
    places = [1_000_000, 1_000_001, 4_500_000, 6_000_000, 6_000_001, 8_500_000]
    vcf = write_vcf(tmp_path / "in.vcf", [f"1 {position} . A C . 1/1:30 1/1:30 0/1:30 0/0:30" for position in places])
    assert map_regions(result, vcf=vcf).candidates[["region", "found_in", "position"]].to_numpy().tolist() == [
        ["region1", "region", 1_000_001],
        *([".", "run", position] for position in (4_500_000, 6_000_000, 8_500_000)),
    ]


def test_a_file_of_frequencies_overrules_the_annotation_and_need_not_have_every_candidate(family, tmp_path):
    vcf, table = write_vcf(tmp_path / "in.vcf", RECORDS), tmp_path / "frequencies.tsv"
    table.write_text("CHROM\tPOS\tREF\tALT\tAF\nchr1\t1500000\tAT\tA\t0.3\nchr1\t1400000\tA\tG\t0.3\n")
    fitted_with_it = replace(family, run={"settings": {"frequencies": str(table)}})
    for found in (map_regions(family, vcf=vcf, frequencies=table), map_regions(fitted_with_it, vcf=vcf)):
        assert found.candidates["gene"].tolist() == [*RANKED[1:], "CAUSE"]
    table.write_text("CHROM\tPOS\tREF\tALT\tAF\nchr1\t1400000\tA\tG\t0.3\n")
    assert map_regions(family, vcf=vcf, frequencies=table).candidates["gene"].tolist() == RANKED
    with pytest.raises(DataError, match="no INFO tag or CSQ field gnomad"):
        map_regions(family, vcf=vcf, af_tag="gnomad")


def test_the_bundled_genes_stand_in_and_the_panel_is_marked(family, tmp_path):
    vcf = write_vcf(
        tmp_path / "in.vcf", [f"1 {position} . A C . 1/1:30 1/1:30 0/1:30 0/0:30" for position in (2160500, 2338000)]
    )
    found = map_regions(replace(family, run={"settings": {"build": "GRCh37"}}), vcf=vcf, gene_list=pd.Series(["PEX10"]))
    assert found.candidates[["gene", "in_panel"]].to_numpy().tolist() == [["SKI", False], ["PEX10", True]]


def test_a_header_that_the_calls_contradict_still_gives_a_vcf(family, tmp_path):
    vcf = write_vcf(tmp_path / "in.vcf", ["1 1500000 rs5 A C UNDECLARED=1 1/1:30:1.5 1/1:20:1 0/1:40:1 0/0:50:1"])
    declared = '##FORMAT=<ID=GQ,Number=1,Type=Integer,Description="Quality">\n#CHROM'
    vcf.write_text(vcf.read_text().replace("GT:DP", "GT:DP:GQ").replace("#CHROM", declared).partition("\n")[2])
    text = map_regions(family, vcf=vcf).candidates_vcf
    assert text.startswith("##fileformat=")
    assert "##INFO=<ID=UNDECLARED" in text
    assert text.endswith("UNDECLARED=1;HBDSEG_RANK=1\tGT:DP\t1/1:30\t1/1:20\t0/1:40\t0/0:50\n")


VEP = {"CSQ": '"Format: Allele|Consequence|SYMBOL|BIOTYPE|AF|gnomADe_AF|gnomADe_ASJ_AF"'}


@pytest.mark.parametrize(
    ("ref", "alts", "spelled"),
    [
        ("A", "C,G", "C,G"),
        ("CT", "C,CTT", "-,TT"),
        ("C", "CT,CCT", "T,CT"),
        ("CT", "C,GT", "C,GT"),
        ("CT", "C,*", "-,*"),
        ("CTT", "CT,CTTT", "-,T"),  # --minimal
    ],
)
def test_each_alt_finds_its_entries_as_vep_spells_them(ref, alts, spelled):
    info = {"CSQ": ",".join(f"{allele}|missense_variant|GENE{i}" for i, allele in enumerate(spelled.split(",")))}
    genes = [EffectReader(VEP, None).read(info, ref, alts.split(","), index).gene for index in (0, 1)]
    assert genes == ["GENE0", "GENE1"]


@pytest.mark.parametrize(
    ("descriptions", "info", "expected"),
    [
        (
            VEP,
            {"CSQ": "C|splice_donor_variant|LINC|lncRNA,C|missense_variant|A|protein_coding"},
            ("A", "MODERATE", None),
        ),
        (VEP, {"CSQ": "C|upstream_gene_variant|A|protein_coding,C|intron_variant|B|lncRNA"}, ("B", "MODIFIER", None)),
        (VEP, {"CSQ": "G|stop_gained|A||0.5,C|synonymous_variant|B||0.01&0.02|0.001|0.3"}, ("B", "LOW", 0.02)),
        (VEP, {"CSQ": "C|stop_gained|A||||0.3", "AF": 1.0}, ("A", "HIGH", 0.3)),
        ({"gnomAD_AF": ""}, {"ANN": "C|stop_gained|HIGH|A", "gnomAD_AF": "0.25"}, ("A", "HIGH", 0.25)),
        ({"AF": "", "AF_EXAC": ""}, {"AF": 0.5, "AF_EXAC": (0.75, 0.25)}, (None, None, 0.25)),
        ({"AF": "", "gnomAD_AF": ""}, {"AF": 0.5, "gnomAD_AF": "."}, (None, None, None)),
    ],
)
def test_the_worst_transcript_and_the_populations_frequency(descriptions, info, expected):
    effect = EffectReader(descriptions, None).read(info, "A", ["C"], 0)
    assert (effect.gene, effect.impact, None if np.isnan(effect.frequency) else effect.frequency) == expected


@pytest.mark.parametrize(("scenario", "annotation"), [("annotated-family", "vep"), ("x-linked-family", "snpeff")])
def test_the_planted_variant_is_the_first_candidate(tmp_path, scenario, annotation):
    settings = replace(SCENARIOS[scenario], annotation=annotation, chromosomes=("19", "20", "X"))
    data = simulate(tmp_path / "family", settings)
    result = hbdseg.fit(data / "calls.vcf.gz", sample_sheet=data / "samples.tsv")
    first, locus = (
        map_regions(result, vcf=data / "calls.vcf.gz").candidates.iloc[0],
        read_table(data / "truth.locus.bed"),
    )
    assert [first["chrom"], first["position"]] == locus.loc[0, ["chrom", "end"]].tolist()
