"""Files in: genotypes as blocks of sites, maps, frequencies, regions and sample sheets."""
