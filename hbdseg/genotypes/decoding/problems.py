"""What can be wrong with a line of text. `records` has the words for each."""

FINE, FEW_COLUMNS, MANY_COLUMNS, CONTROL_BYTE, BAD_CHROM, BAD_POS, EMPTY_ALLELE, BAD_CM = range(8)
BAD_GENOTYPE, UNLISTED_ALLELE, BAD_NUMBER, MANY_FIELDS, SEVERAL_REFS = range(8, 13)
