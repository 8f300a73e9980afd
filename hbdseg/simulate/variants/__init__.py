"""What varies: the sites, the haplotypes that founders copy, and what databases would say of them."""
