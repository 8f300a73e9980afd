# The stages of `hbdseg fit`. Long lists go through printf, which the shell runs
# itself, so that no limit on a command's length applies.


# Once, or else every job of a first run would compile the same code.
rule compile:
    output:
        touch(COMPILED / "{model}"),
    log:
        LOGS / "compile" / "{model}.log",
    conda:
        "../envs/hbdseg.yaml"
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    shell:
        "hbdseg stage compile --model={wildcards.model} 2> {log:q}"


rule scan:
    input:
        genotypes=lambda wildcards: as_inputs(scan_job(wildcards).files),
        compiled=ancient(COMPILED / "default"),
    output:
        directory(WORK / "scans" / "{name}"),
    log:
        LOGS / "scan" / "{name}.log",
    conda:
        "../envs/hbdseg.yaml"
    threads: scan_threads
    resources:
        mem_mb=memory(scan_needs),
        runtime=minutes(scan_needs),
    params:
        options=lambda wildcards: [f"--part={scan_job(wildcards).part}", *SCAN_OPTIONS],
        paths=lambda wildcards: [
            os.path.join(".", path) for path in scan_job(wildcards).paths
        ],
        fingerprint=lambda wildcards: fingerprint(scan_job(wildcards).files),
    shell:
        "hbdseg stage scan {params.paths:q} {params.options:q}"
        " --threads={threads} --out={output:q} 2> {log:q}"


rule decide:
    input:
        scans=SCANS,
        compiled=ancient(COMPILED / SETTINGS.model),
        side_files=as_inputs(SIDE_FILES),
    output:
        temp(directory(PLAN)),
    log:
        LOGS / "decide.log",
    conda:
        "../envs/hbdseg.yaml"
    threads: 1
    resources:
        mem_mb=memory(decide_needs),
        runtime=minutes(decide_needs),
    params:
        options=lambda wildcards: FIT_OPTIONS,
        fingerprint=SIDE_PRINT,
    shell:
        "hbdseg stage decide @<(printf '%s\\n' {input.scans:q} {params.options:q})"
        " --out={output:q} 2> {log:q}"


rule fit:
    input:
        PLAN,
    output:
        temp(directory(WORK / "fits" / "{part}of{parts}")),
    log:
        LOGS / "fit" / "{part}of{parts}.log",
    conda:
        "../envs/hbdseg.yaml"
    threads: fit_threads()
    resources:
        mem_mb=memory(fit_needs),
        runtime=minutes(fit_needs),
    shell:
        "hbdseg stage fit {input:q} --part={wildcards.part}/{wildcards.parts}"
        " --threads={threads} --out={output:q} 2> {log:q}"
