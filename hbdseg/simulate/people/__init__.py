"""Who the samples are: their pedigree, what each inherits, and their phenotypes."""
