"""Evidence from a haplotype panel, for samples whose calls show too few heterozygotes to do without one."""
