"""The hidden Markov model: evidence, windows, the kernel, parameters and segments."""
