"""Quantitative phenotypes: inbreeding depression, and the scan for recessive effects."""
