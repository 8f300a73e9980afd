"""The result tables, and writing and reading an output folder."""
