"""Homozygosity mapping: families, cases against controls, and HBD islands."""
