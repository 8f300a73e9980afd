usage:
  mandatory-flags:
    desc: Install hbdseg beside Snakemake, since the workflow uses it to plan the jobs.
    flags: ""
  software-stack-deployment:
    conda: false
    apptainer: false
    apptainer+conda: false
  report: true
