"""What is worked out from results: mapping, islands, and the comparison of optimisers."""
