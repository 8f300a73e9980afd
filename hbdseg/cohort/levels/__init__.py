"""A sample's two levels of heterozygosity, outside HBD and inside it, and what they can be taken to mean."""
