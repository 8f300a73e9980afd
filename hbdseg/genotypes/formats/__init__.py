"""One decoder for each format of genotype file. `opening.FORMATS` lists them."""
