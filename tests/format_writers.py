"""A planted `Genome` in the formats besides VCF, written from their descriptions. REF is A, and ALT is G."""

import gzip

import numpy as np


def write_lines(path, lines):
    text = "".join(f"{line}\n" for line in lines).encode()
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path


def write_ped(genome, folder):
    write_lines(folder / "set.map", (f"{chrom}\trs{row}\t0\t{bp}" for row, (chrom, bp) in enumerate(places(genome))))
    calls = np.array(["A A", "G A", "G G", "0 0"])[genome.genotypes.T]
    rows = zip(genome.samples, calls, strict=True)
    return write_lines(folder / "set.ped", (f"f {name} 0 0 0 -9 {' '.join(row)}" for name, row in rows))


def write_eigenstrat(genome, folder, layout="text"):
    write_lines(folder / "set.ind", (f"{name:>12} U Pop" for name in genome.samples))
    write_lines(
        folder / "set.snp", (f"  rs{row} {chrom} 0.0 {bp} A G" for row, (chrom, bp) in enumerate(places(genome)))
    )
    if layout == "text":
        return write_lines(folder / "set.geno", map("".join, np.array(list("2109"))[genome.genotypes]))
    bits = np.array([[1, 0], [0, 1], [0, 0], [1, 1]])[genome.genotypes.T if layout == "TGENO" else genome.genotypes]
    rows = [np.packbits(row).tobytes().ljust(48, b"\0") for row in bits]
    header = f"{layout} {len(genome.samples):7} {len(genome.position):7} 0 0".encode()
    (folder / "set.geno").write_bytes(header.ljust(48 if layout == "TGENO" else len(rows[0]), b"\0") + b"".join(rows))
    return folder / "set.geno"


def write_beagle(genome, folder, name="set.beagle.gz"):
    sure, unlikely = "0.999999", "0.000000"
    cells = ["\t".join(sure if genotype == call else unlikely for genotype in range(3)) for call in range(3)]
    cells = np.array([*cells, "0.333333\t0.333333\t0.333333"])[genome.genotypes]
    header = "\t".join(["marker", "allele1", "allele2", *np.repeat(genome.samples, 3)])
    rows = zip(places(genome), cells, strict=True)
    return write_lines(folder / name, [header, *("\t".join([f"{c}_{bp}", "0", "2", *row]) for (c, bp), row in rows)])


def write_23andme(genome, folder, sample=0, notice=""):
    rows = zip(places(genome), np.array(["AA", "AG", "GG", "--"])[genome.genotypes[:, sample]], strict=True)
    lines = [f"# {notice}", "# rsid\tchromosome\tposition\tgenotype"]
    lines += [f"rs{row}\t{chrom}\t{bp}\t{call}" for row, ((chrom, bp), call) in enumerate(rows)]
    return write_lines(folder / f"{genome.samples[sample]}.txt", lines)


def places(genome):
    return zip(genome.chrom, genome.position, strict=True)
