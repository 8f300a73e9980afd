# Snakemake deletes a job's outputs before it starts and when it fails. So these
# rules leave the output folder to hbdseg, which replaces a result whole or not
# at all, and declare only copies of its smaller files.


rule merge:
    input:
        plan=PLAN,
        fits=FITS,
    output:
        run=report(PUBLISHED / "run.json", "../report/run.rst", "Fit"),
        samples=report(PUBLISHED / "samples.tsv", "../report/samples.rst", "Fit"),
    log:
        LOGS / "merge.log",
    conda:
        "../envs/hbdseg.yaml"
    threads: 1
    resources:
        mem_mb=memory(merge_needs),
        runtime=minutes(merge_needs),
    params:
        out=lambda wildcards: str(OUT.absolute()),
        fingerprint=whole_fingerprint,
    shell:
        "(hbdseg stage merge {input.plan:q} {input.fits:q} --out={params.out:q}"
        " && cp {params.out:q}/samples.tsv {output.samples:q}"
        " && cp {params.out:q}/run.json {output.run:q}) 2> {log:q}"


rule map:
    input:
        run=rules.merge.output.run,
        files=as_inputs(MAP_FILES),
    output:
        summary=PUBLISHED / "mapping.json",
        figure=report(PUBLISHED / "manhattan.png", "../report/mapping.rst", "Mapping"),
    log:
        LOGS / "map.log",
    conda:
        "../envs/hbdseg.yaml"
    threads: 1
    resources:
        mem_mb=memory(map_needs),
        runtime=minutes(map_needs),
    params:
        out=lambda wildcards: str(OUT.absolute()),
        options=lambda wildcards: MAP_OPTIONS,
        fingerprint=MAP_PRINT,
    shell:
        "(hbdseg map {params.out:q} {params.options:q}"
        " && cp {params.out:q}/manhattan.png {output.figure:q}"
        " && cp {params.out:q}/mapping.json {output.summary:q}) 2> {log:q}"


rule report:
    input:
        run=rules.merge.output.run,
        mapping=MAPPED,  # the page shows it
    output:
        report(PUBLISHED / "report.html", "../report/page.rst", "Report"),
    log:
        LOGS / "report.log",
    conda:
        "../envs/hbdseg.yaml"
    threads: 1
    resources:
        mem_mb=memory(result_needs),
        runtime=minutes(result_needs),
    params:
        out=lambda wildcards: str(OUT.absolute()),
    shell:
        "(hbdseg report {params.out:q} && cp {params.out:q}/report.html {output:q}) 2> {log:q}"
