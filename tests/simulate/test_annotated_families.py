"""Annotated families against the counts that real exomes have, and against X-linked inheritance."""

from dataclasses import replace

import pandas as pd
import pytest
from cyvcf2 import VCF

from hbdseg.genome.annotation import bundled_genes
from hbdseg.results.tables import read_table
from hbdseg.simulate import SCENARIOS, simulate

FAMILY = replace(SCENARIOS["annotated-family"], chromosomes=("19",), depth=0, uneven_depth=0, error=0, clusters=0)
DAMAGING = ("MODERATE", "HIGH")


def variants(folder):
    """Each record's place, annotation and number of ALT alleles in each sample."""
    reader, rows = VCF(str(folder / "calls.vcf.gz"), gts012=True), []
    for record in reader:
        allele, consequence, impact, gene, frequency = record.INFO["CSQ"].split("|")
        assert record.is_indel or allele == record.ALT[0]
        assert (record.ID is None) == (frequency == "")
        rows.append((record.CHROM, record.start, consequence, impact, gene, float(frequency or 0), *record.gt_types))
    return pd.DataFrame(rows, columns=["chrom", "start", "consequence", "impact", "gene", "frequency", *reader.samples])


def planted(folder):
    return variants(folder).merge(read_table(folder / "truth.locus.bed")).iloc[0]


def test_an_exome_has_decoys_in_the_proportions_of_real_ones(tmp_path):
    """A real exome has about as many missense as synonymous variants, 1-2% as many that end a protein, and few rare."""
    table = variants(simulate(tmp_path, replace(FAMILY, samples=30, siblings=1, cases=0)))
    own = table[table["S01"] > 0]
    counts = own.consequence.value_counts()
    assert 0.8 < counts["missense_variant"] / counts["synonymous_variant"] < 1.15
    assert 0.01 < (own.impact == "HIGH").sum() / counts["missense_variant"] < 0.06
    assert 0.01 < (own.frequency < 0.01).mean() < 0.06
    assert len(table.query("frequency < 0.001 and impact == 'LOW'")) > 10
    assert len(table.query("frequency > 0.05 and impact == 'HIGH'")) > 10
    assert table.frequency.corr(table.filter(regex="^S").mean(axis=1)) > 0.9


@pytest.mark.parametrize("changes", [{}, {"assay": "array", "snps": 2000, "seed": 2}])
def test_the_planted_variant_is_rare_and_damaging_in_a_real_gene(tmp_path, changes):
    variant = planted(simulate(tmp_path, replace(FAMILY, **changes)))
    genes = [
        name for chrom, start, end, name in bundled_genes("GRCh37") if chrom == "19" and start <= variant.start < end
    ]
    assert variant.gene in genes
    assert variant.impact in DAMAGING
    assert variant.frequency <= 0.001
    sheet = read_table(tmp_path / "samples.tsv")
    assert (variant[sheet["sample"]] == 2).tolist() == (sheet.phenotype == "affected").tolist()


def test_annotation_changes_no_call_and_both_styles_agree(tmp_path):
    def records(annotation):
        folder = simulate(tmp_path / annotation, replace(FAMILY, chromosomes=("21",), annotation=annotation))
        return list(VCF(str(folder / "calls.vcf.gz")))

    for plain, vep, snpeff in zip(*map(records, ("none", "vep", "snpeff")), strict=True):
        assert (plain.POS, plain.ALT, plain.genotypes) == (vep.POS, vep.ALT, vep.genotypes)
        csq, ann = vep.INFO["CSQ"].split("|"), snpeff.INFO["ANN"].split("|")
        assert (ann[0], ann[1:4], len(ann)) == (snpeff.ALT[0], csq[1:4], 16)
        assert snpeff.INFO.get("gnomAD_AF", 0) == pytest.approx(float(csq[4] or 0))


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_an_x_linked_variant_goes_from_a_carrier_mother_to_the_affected_sons_alone(tmp_path, seed):
    settings = replace(SCENARIOS["x-linked-family"], chromosomes=("21", "X"), assay="array", snps=3000, seed=seed)
    variant = planted(simulate(tmp_path, replace(settings, depth=0, uneven_depth=0)))
    sheet = read_table(tmp_path / "samples.tsv")
    copies = sheet.assign(copies=variant[sheet["sample"]].to_numpy()).groupby(["sex", "phenotype"]).copies.agg(list)
    assert variant.chrom == "X"
    assert variant["T1_mother"] == 1
    assert copies["male", "affected"] == [2, 2]
    assert set(copies["male", "unaffected"]) == {0}
    assert len(copies["male", "unaffected"]) >= 2  # the father and a brother
    assert max(copies["female", "unaffected"]) == 1
    assert all(record.ploidy == 2 for record in VCF(str(tmp_path / "calls.vcf.gz")))
