"""The command as users run it: its files, its exit status, and what it leaves alone."""

import gzip
import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pgenlib
import pytest
from cyvcf2 import VCF, Writer
from planted import Genome

import hbdseg
from hbdseg.cli import main

COMMAND = [sys.executable, "-m", "hbdseg"]
TABLES = ("segments.bed", "samples.tsv", "posteriors.npz")


def fit(*words):
    return main(["fit", *map(str, words)])


def contents(folder, names=None):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name in (names or [path.name])}


@pytest.fixture
def genome():
    return Genome.draw(40, ("1", "2", "10")).plant(0, "1", 10, 22).plant(33, "10", 0, 15)


@pytest.fixture
def vcf(genome, tmp_path):
    header = [f"##contig=<ID={name}>" for name in ("1", "2", "10")]
    return genome.write(
        tmp_path / "calls.vcf", header=[*header, '##FORMAT=<ID=GT,Number=1,Type=String,Description="">']
    )


def test_default_folder_and_columns(vcf, monkeypatch):
    monkeypatch.chdir(vcf.parent)
    assert fit(vcf) == 0
    folder = vcf.with_name("calls.hbdseg")
    bed, samples = ((folder / name).read_text().splitlines() for name in TABLES[:2])
    assert bed[0].split() == "#chrom start end sample score strand cm markers hets posterior lod flags mb".split()  # noqa: SIM905
    assert samples[0].startswith(
        "sample f f_low f_high a epsilon f_realised segments hbd_mb hbd_cm longest_cm p_inbred markers loglik "
        "iterations converged".replace(" ", "\t")
    )
    assert [line.split("\t")[0] for line in bed[1:]] == ["1", "10"]
    assert json.loads((folder / "run.json").read_text())["command"] == ["hbdseg", "fit", str(vcf)]
    pd.testing.assert_frame_equal(hbdseg.load(folder).segments, hbdseg.fit(vcf).segments)


@pytest.mark.parametrize("model", ["default", "classic", "ages"])
def test_threads_files_and_slabs_change_nothing(genome, vcf, tmp_path, monkeypatch, model):
    fit(vcf, "-o", tmp_path / "whole", "--threads", 1, "--model", model)
    monkeypatch.setattr("hbdseg.calls.slabs._LARGEST_SLAB_BYTES", 1)
    monkeypatch.setattr("hbdseg.genotypes.lines.CHUNK", 20_000)
    parts = [genome.write(tmp_path / f"{name}.vcf", keep=genome.within(name)) for name in ("10", "2", "1")]
    fit(*parts, "-o", tmp_path / "split", "--threads", 3, "--model", model)
    assert contents(tmp_path / "split", TABLES) == contents(tmp_path / "whole", TABLES)


@pytest.mark.parametrize("model", ["default", "classic", "ages"])
def test_batch_mates_change_nothing(genome, vcf, model):
    before = hbdseg.fit(vcf, model=model).samples.set_index("sample")
    order = genome.rng.permutation(40)
    genome.samples, genome.genotypes = [genome.samples[index] for index in order], genome.genotypes[:, order]
    after = hbdseg.fit(genome.write(vcf), model=model).samples.set_index("sample")
    pd.testing.assert_frame_equal(after.loc[before.index], before, check_exact=True)


def test_vcf_gzip_bcf_plink_and_standard_input_agree(genome, vcf, tmp_path):
    (tmp_path / "plain.vcf.gz").write_bytes(gzip.compress(vcf.read_bytes()))
    for name, mode in (("calls.bcf", "wb"), ("calls.vcf.gz", "wz")):
        reader = VCF(str(vcf))
        writer = Writer(str(tmp_path / name), reader, mode)
        for record in reader:
            writer.write_record(record)
        writer.close()
    with pgenlib.PgenWriter(bytes(tmp_path / "set.pgen"), 40, len(genome.position), False) as writer:
        writer.append_biallelic_batch(genome.genotypes.astype(np.int8))
    sites = "".join(f"{chrom}\t{at}\t.\tA\tG\n" for chrom, at in zip(genome.chrom, genome.position, strict=True))
    (tmp_path / "set.pvar").write_text("#CHROM\tPOS\tID\tREF\tALT\n" + sites)
    (tmp_path / "set.psam").write_text("\n".join(["#IID", *genome.samples, ""]))

    subprocess.run([*COMMAND, "fit", "-", "-o", tmp_path / "piped"], input=vcf.read_bytes(), check=True)
    for name in ("calls.vcf", "plain.vcf.gz", "calls.vcf.gz", "calls.bcf", "set.pgen"):
        assert fit(tmp_path / name, "-o", tmp_path / "out") == 0
        assert contents(tmp_path / "out", TABLES) == contents(tmp_path / "piped", TABLES)


def test_plink_brings_its_map_sex_and_phenotype(genome, tmp_path):
    bits = np.array([3, 2, 0], np.uint8)[genome.genotypes].reshape(-1, 10, 4) << np.array([0, 2, 4, 6], np.uint8)
    (tmp_path / "set.bed").write_bytes(b"\x6c\x1b\x01" + bits.sum(axis=2, dtype=np.uint8).tobytes())
    sites = zip(genome.chrom, genome.position, strict=True)
    (tmp_path / "set.bim").write_text("".join(f"{chrom} . {at * 2e-6} {at} G A\n" for chrom, at in sites))
    (tmp_path / "set.fam").write_text(
        "".join(f"F s{index} 0 0 {1 + index % 2} {2 - index // 20}\n" for index in range(40))
    )
    result = hbdseg.fit(tmp_path / "set.bed")
    assert result.segments.cm.tolist() == pytest.approx([24, 30], abs=1)
    assert result.samples.sex.tolist() == ["male", "female"] * 20
    assert result.samples.phenotype.tolist() == ["affected"] * 20 + ["unaffected"] * 20


@pytest.mark.parametrize("optimizer", ["em", "squarem", "lbfgsb"])
@pytest.mark.parametrize("model", ["default", "classic", "ages"])
def test_optimisers_agree(vcf, model, optimizer):
    qnem, other = (hbdseg.fit(vcf, model=model, optimizer=name, samples="s0").samples for name in ("qnem", optimizer))
    assert other.converged[0] and qnem.converged[0]
    assert other.loglik[0] == pytest.approx(qnem.loglik[0], abs=1)
    assert other.f_realised[0] == pytest.approx(qnem.f_realised[0], abs=0.002)


def test_tracks_and_awkward_names(tmp_path):
    names = ["NA", "001", "a b", "../x", "Zoë", "=1+1", "a", "A"]
    genome = Genome.draw(names).plant(range(8), "a", 10, 22)
    out = tmp_path / "deep" / "out"
    assert fit(genome.write(tmp_path / "calls.vcf"), "-o", out, "--posteriors", "--per-sample") == 0
    result = hbdseg.load(out)
    assert result.samples["sample"].tolist() == names and set(result.segments["sample"]) == set(names)
    assert "\n'=1+1\t" in (out / "samples.tsv").read_text()
    assert len({path.name.casefold() for path in (out / "by_sample").iterdir()}) == 16
    assert [path.name for path in out.parent.iterdir()] == ["out"]

    track = pd.read_csv(out / "posteriors.bed.gz", sep="\t", dtype={"sample": str}, keep_default_na=False)
    own = pd.read_csv(out / "by_sample" / "001.bedGraph", sep="\t", names=["chrom", "start", "end", "posterior"])
    assert track.query("sample == '001'").drop(columns="sample").to_numpy().tolist() == own.to_numpy().tolist()
    assert ((own.end - own.start) * own.posterior).sum() == pytest.approx(12e6, rel=0.05)


@pytest.mark.skipif(not (shutil.which("tabix") and shutil.which("bedtools")), reason="needs tabix and bedtools")
def test_bedtools_and_tabix_take_the_files(vcf, tmp_path):
    fit(vcf, "-o", tmp_path / "out", "--posteriors")
    script = """bedtools merge -i segments.bed | wc -l; bgzip segments.bed
    for file in *.bed.gz; do tabix -p bed $file; tabix $file 10:5000000-5000001 | cut -f4; done"""
    run = subprocess.run(["bash", "-e", "-c", script], cwd=tmp_path / "out", capture_output=True, text=True, check=True)
    assert (run.stdout.split(), run.stderr) == (["2", "s33", "s33"], "")


def test_a_rerun_replaces_only_hbdsegs_files_and_a_failure_none(vcf, tmp_path, capsys):
    out = tmp_path / "out"
    fit(vcf, "-o", out, "--per-sample", "--posteriors")
    (out / "by_sample" / "notes.txt").write_text("mine")
    assert fit(vcf, "-o", out) == 0
    assert [path.name for path in (out / "by_sample").iterdir()] == ["notes.txt"]
    assert not (out / "posteriors.bed.gz").exists()

    before = contents(out, [*TABLES, "run.json"])
    vcf.write_bytes(vcf.read_bytes()[:-30])
    capsys.readouterr()
    assert fit(vcf, "-o", out) == 1
    assert capsys.readouterr().err.splitlines()[-1].startswith(f"hbdseg: error: {vcf}, line ")
    assert contents(out, [*TABLES, "run.json"]) == before


def test_other_peoples_files_are_never_replaced(vcf, tmp_path):
    (tmp_path / "samples.tsv").write_text("my sheet")
    assert fit(vcf, "-o", tmp_path) == 1
    assert (tmp_path / "samples.tsv").read_text() == "my sheet"
    assert (
        main(["simulate", "-o", str(tmp_path / "sim"), "--samples", "2", "--chromosomes", "22", "--snps", "500"]) == 0
    )
    before = contents(tmp_path / "sim")
    assert fit(tmp_path / "sim" / "calls.vcf.gz", "-o", tmp_path / "sim") == 1
    assert contents(tmp_path / "sim") == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_nothing(vcf, tmp_path, number):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    header, records = vcf.read_bytes().split(b"s39\n")
    with subprocess.Popen(
        [*COMMAND, "fit", "-", "-o", tmp_path / "out"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(scratch)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as run:
        run.stdin.write(header + b"s39\n" + records * 20)  # returns once most of it has been read
        assert list(scratch.iterdir())
        time.sleep(0.2)
        run.send_signal(number)
        assert run.wait(60) == 128 + number
        assert b"Traceback" not in run.stderr.read()
    assert not list(scratch.iterdir()) and not (tmp_path / "out").exists()


def test_no_room_is_one_line_and_leaves_nothing(vcf, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    command = ["bash", "-c", 'ulimit -f 20; exec "$@"', "-", *COMMAND, "fit", vcf, "-o", tmp_path / "out"]
    run = subprocess.run(command, env=os.environ | {"TMPDIR": str(scratch)}, capture_output=True, text=True)
    assert run.returncode == 1 and run.stderr.endswith(f"make room for the output, and in TMPDIR ({scratch})\n")
    assert not list(scratch.iterdir()) and not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["absent", "calls.vcf"])
def test_a_bad_tmpdir_is_refused_not_passed_over(vcf, tmp_path, monkeypatch, capsys, name):
    monkeypatch.setenv("TMPDIR", str(tmp_path / name))
    assert fit(vcf, "-o", tmp_path / "out") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith(f"hbdseg: error: {tmp_path / name}: cannot be used as TMPDIR")


def test_no_memory_is_one_line_and_leaves_nothing(vcf, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("hbdseg.pipeline.merge.write_posteriors", lambda *_: np.empty(2**60, np.uint8))
    assert fit(vcf, "-o", tmp_path / "out") == 1
    assert capsys.readouterr().err.splitlines()[-1].startswith("hbdseg: error: ran out of memory; ")
    assert list(tmp_path.iterdir()) == [vcf]


def test_multiqc_and_igv_can_read_their_files(tmp_path):
    genome, out = Genome.draw(["#5", "b"]).plant(0, "a", 10, 22), tmp_path / "out"
    assert fit(genome.write(tmp_path / "calls.vcf"), "-o", out, "--per-sample") == 0
    rows = [line for line in (out / "hbdseg_mqc.tsv").read_text().splitlines() if not line.startswith("#")]
    assert [row.split("\t")[0] for row in rows] == ["sample", '"#5"', "b"]

    own, together = (pd.read_csv(path, sep="\t") for path in (out / "by_sample/%235.bed", out / "segments.bed"))
    assert own.iloc[:, 6].tolist() == ["."]  # igv.js reads no further than a thickStart that is not a number
    pd.testing.assert_frame_equal(own, together, check_like=True)


@pytest.mark.parametrize(
    "words",
    [["--epsilon", "2"], ["--threads", "0"], ["--min-posterior", "1"], ["--rates", "8,4"], ["--cm-per-mb", "nan"]],
)
def test_bad_usage_is_one_line_and_status_2(vcf, capsys, words):
    assert fit(vcf, *words) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith(f"hbdseg: error: {words[0]} must")


@pytest.mark.parametrize("command", ["fit", "report", "plot", "map", "workflow", "simulate", "compare", "stage"])
def test_help_loads_no_heavy_library(command):
    run = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], command, "-h"], capture_output=True, text=True
    )
    assert run.returncode == 0 and "usage:" in run.stdout
    assert "numpy" not in run.stderr


def test_fit_loads_neither_pandas_nor_matplotlib(test_data, tmp_path):
    words = ["fit", test_data / "exome" / "calls.vcf.gz", "-o", tmp_path / "out"]
    run = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], *words], capture_output=True, text=True)
    assert run.returncode == 0
    assert " pandas" not in run.stderr and " matplotlib" not in run.stderr
