"""Uniparental disomy in trios. docs/disomy.md has the method."""
