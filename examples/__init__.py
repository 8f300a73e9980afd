"""The optimisers on models that have nothing to do with genetics. Run `python -m examples`."""
