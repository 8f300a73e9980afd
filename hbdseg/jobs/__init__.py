"""The stages of a fit as separate jobs, for Snakemake."""
