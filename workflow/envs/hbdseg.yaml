# Used only with --sdm conda. hbdseg is left out on purpose: jobs run the copy that planned them,
# which common.smk puts on the PATH. A package of that name on a public index could be anybody's.
channels:
  - conda-forge
dependencies:
  - conda-forge::coreutils
