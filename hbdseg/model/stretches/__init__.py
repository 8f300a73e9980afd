"""From a posterior to stretches of the genome: HBD segments, their flags, and runs of homozygosity."""
