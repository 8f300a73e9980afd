"""The genome that samples share: contigs, builds, genetic maps, regions and the grid of windows."""
