import numpy as np

from hbdseg.genotypes.alleles import INDEL, NO_ALT, SNP, STRUCTURAL, allele_hash, describe_alleles

# alleles: kind, first real ALT, real ALTs, index of *
RECORDS = {
    "A,G": (SNP, "G", 1, 0),
    "a,g": (SNP, "G", 1, 0),
    "1,2": (SNP, "2", 1, 0),
    "AT,GC": (SNP, "GC", 1, 0),
    "A,C,G": (SNP, "C", 2, 0),
    "A,C,<NON_REF>": (SNP, "C", 1, 0),
    "A,*,T": (SNP, "T", 1, 1),
    "A,AT": (INDEL, "AT", 1, 0),
    "AT,GT,A,*": (INDEL, "GT", 2, 3),
    "A," + "A" * 50: (INDEL, "A" * 50, 1, 0),
    "A," + "A" * 51: (STRUCTURAL, "A" * 51, 1, 0),
    "N,<DEL>": (STRUCTURAL, "<DEL>", 1, 0),
    "G,G]17:198982]": (STRUCTURAL, "G]17:198982]", 1, 0),
    "G,G.": (STRUCTURAL, "G.", 1, 0),
    "A": (NO_ALT, None, 0, 0),
    "ACG": (NO_ALT, None, 0, 0),
    "A,.": (NO_ALT, None, 0, 0),
    "A,*": (NO_ALT, None, 0, 1),
    "A,<*>": (NO_ALT, None, 0, 0),
    "T,<NON_REF>": (NO_ALT, None, 0, 0),
}


def test_each_form_of_allele():
    text = np.frombuffer("".join(RECORDS).encode(), np.uint8)
    found = describe_alleles(text, np.cumsum([len(record) for record in RECORDS]))
    expected = [
        (kind, allele_hash(record.split(",")[0].upper()), allele_hash(alt) if alt else 0, real_alts, star)
        for record, (kind, alt, real_alts, star) in RECORDS.items()
    ]
    assert list(zip(*found, strict=True)) == expected


def test_hash_is_fnv_1a():
    assert allele_hash("A") == 0xE40C292C  # the published value for "a"
