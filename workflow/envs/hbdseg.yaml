# Used only with --sdm conda. To have pip take your own wheel, set PIP_FIND_LINKS to its folder.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python >=3.11
  - pip
  - pip:
      - hbdseg==0.1.0
