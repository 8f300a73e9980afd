"""One decoder for each format of genotype file."""
