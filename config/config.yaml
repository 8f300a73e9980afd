# README.md in this folder explains each key.
genotypes: test_data/cohort/calls.vcf.gz
sample_sheet: test_data/cohort/samples.tsv
out: results/hbdseg

# Any option of `hbdseg fit`, with _ for -
fit:
  model: default

# Any option of `hbdseg map`, which runs if a sample is affected or `trait` is set
map:
  permutations: 1000
