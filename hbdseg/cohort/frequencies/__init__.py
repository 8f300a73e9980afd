"""What is known of each marker's allele frequency, and what that says about each sample's genotypes."""
