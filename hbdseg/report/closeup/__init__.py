"""Figures of one chromosome or region, as panels on one axis: a sample with its calls, or a family's members."""
