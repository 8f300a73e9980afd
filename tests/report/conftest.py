"""Output folders written by hand, so that what the figures must show is known without a fit."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from hbdseg.results.folder import publishing
from hbdseg.results.tables import write_table

MB = 1_000_000
# Windows are 1 Mb, and 2 cM on contig 2 but 1 cM elsewhere, so the autosomal map is 200 cM.
CONTIGS = {"1": 100, "2": 50, "X": 40}
SAMPLES = {
    "ann": {"population": "hill", "x": True},
    "bob": {"population": "hill"},
    "cy": {"population": "vale"},
    "dee": {"population": "vale", "fitted": False},
}
SEGMENTS = [("ann", "1", 20, 60), ("bob", "1", 50, 53), ("ann", "2", 10, 15), ("ann", "X", 0, 10)]

# Of the 150 autosomal Mb, ann has 42 + 6 + 2 + 1 in runs, bob 3 + 1.5, and cy 2.
RUNS = [("ann", "1", 19, 61), ("bob", "1", 50, 53), ("ann", "1", 70, 72), ("cy", "1", 80, 82), ("bob", "1", 90, 91.5)]
RUNS += [("ann", "2", 10, 16), ("ann", "2", 30, 31), ("ann", "X", 0, 12)]


def _runs_bed(runs):
    rows = [
        (contig, int(a * MB), int(b * MB), name, 1000, ".", b - a, b - a, 50, 0, 0.5) for name, contig, a, b in runs
    ]
    headings = "chrom start end sample score strand mb cm markers hets hbd"
    return pd.DataFrame(rows, columns=headings.split())


def _write(folder, samples=SAMPLES, segments=SEGMENTS, contigs=CONTIGS, runs=None, **settings):
    """`segments` are (sample, contig, from Mb, to Mb[, flags]) with a posterior of 1. Columns may be overridden.

    `runs` are (sample, contig, from Mb, to Mb). Without them, the folder is as format version 1 has it.
    """
    names, rate = list(samples), {contig: 1.0 + (contig == "2") for contig in contigs}
    windows = pd.DataFrame([(c, mb) for c, size in contigs.items() for mb in range(size)], columns=["chrom", "mb"])
    total = sum(size * rate[contig] for contig, size in contigs.items() if contig != "X")
    posterior, bed = np.zeros((len(names), len(windows)), np.float32), []
    for name, contig, start, end, *flags in segments:
        posterior[names.index(name), (windows["chrom"] == contig) & windows["mb"].between(start, end - 1)] = 1
        cm = (end - start) * rate[contig]
        bed.append((contig, start * MB, end * MB, name, 1000, ".", cm, 77, 1, 1.0, 12.5, "".join(flags) or "."))
    headings = "chrom start end sample score strand cm markers hets posterior lod flags"
    bed, rows = pd.DataFrame(bed, columns=headings.split()), []
    for name, given in samples.items():
        own = bed[(bed["sample"] == name) & (bed["chrom"] != "X")]
        f, fitted = own["cm"].sum() / total, given.get("fitted", True)
        row = {"f": f, "f_low": f / 2, "f_high": f + 0.05, "a": 0.1 if len(own) else np.nan, "epsilon": 0.002}
        row |= {"f_realised": f, "segments": len(own), "hbd_mb": (own["end"] - own["start"]).sum() / MB}
        row |= {"hbd_cm": own["cm"].sum(), "longest_cm": own["cm"].max(), "p_inbred": 0.5}
        row |= {"background": 0.04, "generations": 25}
        if runs is not None:
            row["f_roh"] = sum(b - a for whose, contig, a, b in runs if whose == name and contig != "X") / 150
        row = {"sample": name} | (row if fitted else dict.fromkeys(row, np.nan))
        row |= {"markers": 1000, "converged": fitted, "sex": None, "note": "." if fitted else "too little data"}
        rows.append(row | {key: value for key, value in given.items() if key not in ("x", "fitted")})
    matrix = csr_array(posterior)
    run = {"version": "0", "format_version": 1, "command": None, "inputs": ["calls.vcf"], "settings": settings}
    run["choices"] = [{"what": "build", "choice": "none", "why": "no contig lengths"}]
    run["records"] = {"read": 1234, "used": 1000, "skipped": {"indel": 234}}
    run["analysed"] = {"cm": total, "mb": 150.0, "contigs": len(contigs.keys() - {"X"})}
    with publishing(folder, supersede=True) as staging:
        write_table(staging / "segments.bed", bed)
        if runs is not None:
            write_table(staging / "runs.bed", _runs_bed(runs))
        write_table(staging / "samples.tsv", pd.DataFrame(rows))
        (staging / "run.json").write_text(json.dumps(run))
        np.savez(
            staging / "posteriors.npz",
            samples=names,
            contigs=list(contigs),
            autosomal=[contig != "X" for contig in contigs],
            window_contig=pd.factorize(windows["chrom"])[0],
            window_start=windows["mb"] * MB,
            window_end=(windows["mb"] + 1) * MB,
            window_cm=windows["chrom"].map(rate),
            sex_contigs_decoded=[given.get("x", False) for given in samples.values()],
            data=matrix.data,
            indices=matrix.indices,
            indptr=matrix.indptr,
        )
    return folder


@pytest.fixture(scope="session")
def write_folder():
    """For folders that several tests share."""
    return _write


@pytest.fixture
def make_folder(tmp_path):
    return lambda *args, **kwargs: _write(tmp_path / "out", *args, **kwargs)


@pytest.fixture
def runs_folder(make_folder):
    return make_folder(runs=RUNS)


@pytest.fixture
def awkward_folder(make_folder):
    """Names that mean something to HTML, matplotlib, a file system or a spreadsheet."""
    names = ["<b>x</b>", "</script><script>document.title='run'</script>", r"$\bad{$", "../up", "=1+1", "NA", "a,b"]
    samples = {name: {"population": ("<i>$p^$</i>", "_start")[row % 2]} for row, name in enumerate(names)}
    segments = [(name, "$c_$<u>", row, 30 - row) for row, name in enumerate(names)]
    return make_folder(samples, segments, {"$c_$<u>": 40, "2": 30}, runs=segments)


@pytest.fixture
def scaffold_folder(make_folder):
    contigs = {f"scaffold_{number}": 1 + (number % 500 == 0) * 5 for number in range(5000)}
    segments = [("ann", "scaffold_4000", 1, 5), ("bob", "scaffold_4999", 0, 1)]
    return make_folder({"ann": {}, "bob": {}}, segments, contigs)


@pytest.fixture
def as_cohort(monkeypatch):
    """Let a handful of samples get the figures of a cohort."""
    monkeypatch.setattr("hbdseg.report.cohort.parts.SMALL_COHORT", 1)
