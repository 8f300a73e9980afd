"""The four stages (scan, decide, fit, merge), and `fit` over them."""
