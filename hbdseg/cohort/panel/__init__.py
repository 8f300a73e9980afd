"""A phased reference panel: reading it at the markers, and which samples are to be copied from it."""
