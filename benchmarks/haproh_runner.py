"""Run hapROH on an ancient cohort from `hbdseg simulate`. ancient.py starts this in hapROH's own environment.

It reads calls.vcf.gz, panel.vcf.gz and map/ in the current folder, and writes the runs and the CPU seconds to
haproh.json. The seconds leave out the conversion to HDF5.
"""

import json
import tempfile
import time
from itertools import groupby
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from cyvcf2 import VCF, Variant
from hapsburg.PackagesSupport.hapsburg_run import hapsb_chrom

SHORTEST_MORGANS = 0.02  # below hapROH's default, so that ancient.py can choose the cutoff that suits it best
MORGANS_PER_BP = 1e-14  # added to the map, since hapROH needs it to rise at every site


def site(record: Variant) -> tuple:
    genotypes = record.genotype.array()[:, :2].astype(np.int8)
    reads = record.format("AD") if "AD" in record.FORMAT else genotypes[:, :1] == [0, 1]
    return record.POS, record.REF, record.ALT[0], genotypes, reads.astype(np.int8)


def write_hdf5(vcf: VCF, prefix: Path) -> list[str]:
    """Write a file for each chromosome, and return their names."""
    chromosomes = []
    for chromosome, records in groupby(vcf, lambda record: record.CHROM):
        bp, ref, alt, genotypes, reads = map(np.array, zip(*map(site, records), strict=True))
        map_bp, _, map_cm = np.loadtxt(f"map/{chromosome}.txt", skiprows=1, unpack=True)
        datasets = {
            "samples": np.array(vcf.samples, "S"),
            "calldata/GT": genotypes,
            "calldata/AD": reads,
            "variants/POS": bp,
            "variants/MAP": np.interp(bp, map_bp, map_cm) / 100 + bp * MORGANS_PER_BP,
            "variants/REF": ref.astype("S"),
            "variants/ALT": alt.astype("S"),
        }
        with h5py.File(f"{prefix}{chromosome}.hdf5", "w") as file:
            file.update(datasets)
        chromosomes.append(chromosome)
    return chromosomes


def find_runs(work: Path, sample: str, chromosome: str, panel_size: int, from_reads: bool) -> list[tuple]:
    hapsb_chrom(
        iid=sample,
        ch=int(chromosome),
        path_targets=f"{work}/calls{chromosome}.hdf5",
        h5_path1000g=f"{work}/panel",
        meta_path_ref=work / "panel.tsv",
        folder_out=f"{work}/",
        n_ref=panel_size,
        p_model="HDF5",
        e_model="readcount" if from_reads else "haploid",
        readcounts=from_reads,
        roh_min_l_final=SHORTEST_MORGANS,
        conPop=[],
        logfile=False,
    )
    runs = pd.read_csv(work / sample / f"chr{chromosome}" / "roh.csv")
    return [(chromosome, int(run.StartPosGRCh37) - 1, int(run.EndPosGRCh37), sample) for run in runs.itertuples()]


def main() -> None:
    calls, panel = VCF("calls.vcf.gz"), VCF("panel.vcf.gz")
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        write_hdf5(panel, work / "panel")
        chromosomes = write_hdf5(calls, work / "calls")
        people = pd.DataFrame({"sample": panel.samples, "pop": "panel", "super_pop": "panel"})
        people.to_csv(work / "panel.tsv", sep="\t", index=False)
        started, runs = time.process_time(), []
        for sample in calls.samples:
            for chromosome in chromosomes:
                runs += find_runs(work, sample, chromosome, len(people), calls.contains("AD"))
        seconds = time.process_time() - started
    Path("haproh.json").write_text(json.dumps({"cpu_seconds": seconds, "runs": runs}))


if __name__ == "__main__":
    main()
