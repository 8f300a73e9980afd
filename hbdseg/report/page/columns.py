"""The columns of the page's tables, with their meanings in plain words, which the glossary prints."""

from typing import NamedTuple


class Column(NamedTuple):
    key: str
    heading: str
    kind: str | int = "text"  # or the decimals of a number; or "number" for four digits, or "p" for a probability
    meaning: str = ""
    listed: bool = True  # in the table of samples, as well as beside the chosen one


SAMPLE_COLUMNS = (
    Column("sample", "Sample"),
    Column("population", "Population"),
    Column("phenotype", "Phenotype"),
    Column(
        "f",
        "f",
        4,
        "The inbreeding coefficient: the share of the genome that the sample's pedigree makes HBD on average. "
        "It is 0 if the parents have no recent ancestor in common.",
    ),
    Column("f_low", "95% interval", 3, "Of f. It is wide, since one pedigree gives very different genomes by chance."),
    Column(
        "f_realised",
        "Realised f",
        4,
        "f_realised: the share of this very genome that is HBD, over the autosomal map that was analysed. "
        "It is far more exact than f.",
    ),
    Column("f_roh", "F(ROH)", 4, "f_roh: the share of the analysed autosomal base pairs that lies in runs."),
    Column(
        "background",
        "Background",
        3,
        "The share of the map in short, old homozygous stretches, which everybody has and which f leaves out.",
    ),
    Column("generations", "Generations back", 0, "How old a common ancestor still counts as HBD.", listed=False),
    Column(
        "a",
        "a",
        3,
        "How quickly segments end, per cM: a typical one is about 1/a cM long. "
        "A small a means long segments, and so a recent common ancestor.",
    ),
    Column("segments", "Segments", 0, "The number of HBD segments on the autosomes."),
    Column("hbd_mb", "HBD Mb", 1, "Their total length."),
    Column("longest_cm", "Longest cM", 1, "The longest of them."),
    Column("on_x", "On X", 0, "The number of segments on X or Z, which do not enter f."),
    Column("p_inbred", "p-value", "p", "The chance of so much sign of HBD if f were 0. Under 0.05 is significant."),
    Column("epsilon", "Error rate", 4, "epsilon: how often calls are wrong, judged by heterozygous ones inside HBD."),
    Column("heterozygosity", "Heterozygosity", 3, "The share of the autosomal calls that are heterozygous.", False),
    Column("f_is", "F(IS)", 3, "f_is: 1 - observed / expected heterozygous calls. Faulty calls move it too."),
    Column("contamination", "Foreign reads", 3, "contamination: the share of the reads that are another sample's."),
    Column("markers", "Markers", 0, "The number of autosomal calls that were used.", listed=False),
    Column("sex", "Sex", listed=False),
    Column("parents", "Parents", meaning="Their likeliest relationship, which the segments suggest but do not prove."),
)

_PLACE = Column("place", "Position", meaning="From the first base to the last, counting from 1 as genome browsers do.")
_BANDS = Column("bands", "Bands")
_MB, _CM = Column("mb", "Mb", 2), Column("cm", "cM", 2)
_RANK = Column("rank", "Rank", 0)

STRETCH_COLUMNS = (  # of segments and of runs, which each have some of them
    _PLACE,
    _MB,
    _BANDS,
    _CM,
    Column(
        "chromosome_end",
        "Reaches an end",
        meaning="The end of the chromosome that the run reaches: that of the short arm (p), of the long arm (q), or "
        "the centromere where the short arm has no markers. Without bands, p is the start and q the end. "
        "NA if the markers stop too far from the end to tell.",
    ),
    Column(
        "imprinted",
        "Imprinted chromosome",
        meaning="Whether the run is on chromosome 6, 7, 11, 14, 15 or 20, where two copies from one parent can cause "
        "disease. The run need not cover an imprinted gene.",
    ),
    Column("markers", "Markers", 0, "The number of calls in it. Doubt a stretch that has few for its length."),
    Column("hets", "Heterozygous", 0, "How many of those are heterozygous. In a true segment they are errors."),
    Column("posterior", "Posterior", 3, "The probability of HBD, averaged over the segment."),
    Column("lod", "LOD", 1, "The strength of the evidence: 3 means that HBD explains the calls 1,000 times better."),
    Column("generations", "Generations", 0, "About how far back the segment's common ancestor lived."),
    Column("hbd", "Share HBD", 2, "The share of the run that is HBD. The rest is older, or too doubtful."),
    Column("flags", "Flags"),
)

REGION_COLUMNS = (
    _RANK,
    _PLACE,
    _MB,
    _BANDS,
    Column("population", "Population"),
    Column("significant", "Significant", meaning="Whether the region passes the genome-wide 5% threshold."),
    Column("p_genome", "Genome-wide p", "p", "The chance that luck gives so high a peak anywhere in the genome."),
    Column(
        "hflod",
        "HFLOD",
        2,
        "How much better a recessive disease locus here explains the affected samples' HBD than their inbreeding "
        "alone, as a power of 10, allowing that only some are ill because of it. It takes them for unrelated, so it "
        "overstates what siblings show, and it has no threshold.",
    ),
    Column("alpha", "Alpha", 2, "The share of the affected samples that HFLOD puts down to this locus."),
    Column("weight", "Weight", 2, "The region's share of the evidence of all the regions, by HFLOD and length."),
    Column("affected_share", "Affected HBD", meaning="How many of the affected samples are HBD at the peak."),
    Column("unaffected_share", "Unaffected HBD", meaning="Likewise, of the unaffected."),
    Column("samples_share", "Samples HBD", meaning="How many samples are HBD at the peak."),
    Column("expected", "Expected", 1, "How many would be, given their inbreeding."),
    Column("odds_ratio", "Odds ratio", "number", "How many times the odds of being affected rise with HBD here."),
    Column("effect", "Effect", "number", "What being HBD here adds to the trait, beyond inbreeding as a whole."),
    Column("z", "z", 2, "The size of the peak, in standard deviations."),
    Column(
        "haplotype",
        "Haplotype",
        meaning="Whether the affected samples that are HBD here are homozygous for the same alleles, as they are if "
        "one ancestor's variant is the cause.",
    ),
    Column("candidates", "Candidates", 0, "Variants that are homozygous in the affected and in no unaffected sample."),
)

CANDIDATE_COLUMNS = (  # in a family, a column for each member follows these
    _RANK,
    Column("gene", "Gene"),
    Column("consequence", "Consequence", meaning="From the VCF's own annotation."),
    Column("frequency", "Frequency", "number", "Of the allele in the population. If none is known, it counts as rare."),
    _PLACE,
    Column(
        "change",
        "Change",
        meaning="The reference allele, then the candidate. In a family, each member's genotype follows, with the "
        "number of reads in brackets.",
    ),
)
CANDIDATE_DETAILS = (
    Column(
        "found_in",
        "Found in",
        meaning="A shared region; or else a run that every affected sample has; or X, where affected males have one "
        "copy.",
    ),
    Column("impact", "Impact", meaning="From the same annotation. HIGH and MODERATE count as damaging."),
    Column("hgvs", "HGVS"),
    Column("id", "ID"),
    Column("filter", "Filter", meaning="The VCF's FILTER."),
    Column("affected_hom", "Affected homozygous", 0),
    Column("affected_missing", "Affected missing", 0),
    Column("unaffected_het", "Unaffected heterozygous", 0),
    Column("unaffected_missing", "Unaffected missing", 0),
)

DISOMY_COLUMNS = (
    Column("sample", "Child"),
    _PLACE,
    _MB,
    _BANDS,
    Column(
        "finding",
        "Finding",
        meaning="Isodisomy is one of a parent's two copies twice, and so is homozygous. Heterodisomy is both of that "
        "parent's copies. In a deletion, the named parent's copy is lost.",
    ),
    Column("parent", "Parent"),
    Column("imprinted", "Imprinted chromosome"),
    Column("markers", "Markers", 0),
    Column("exclusions", "Exclusions", 0, "The child's calls that one of the parents cannot have contributed to."),
    Column("depth", "Relative depth", 2, "The child's depth over the parent's: about 1, or 0.5 in a deletion."),
)

TRIO_COLUMNS = (
    Column("sample", "Child"),
    Column("father", "Father"),
    Column("mother", "Mother"),
    Column("status", "Pedigree", meaning="Whether the genotypes fit it. With a wrong parent, no disomy is sought."),
    Column("disomy_mb", "Disomy Mb", 1),
    Column("markers", "Markers", 0),
    Column("mendel_errors", "Mendel errors", 4, "The share of the markers at which the child contradicts a parent."),
    Column("resolution_mb", "Resolution Mb", 1, "A disomy shorter than about this could be missed."),
)
