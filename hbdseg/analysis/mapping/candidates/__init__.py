"""The variants that could be the cause: where to look, which fit, what is known of them, and their order."""
