"""From true genotypes to the text of a VCF: reads, errors and faults."""
