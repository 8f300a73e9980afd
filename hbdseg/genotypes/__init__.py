"""Genotype files, read into blocks of plain columns. Nothing here decides what a call means."""
