"""What users type or download: sample sheets, regions, frequencies, genetic maps and genes."""
