"""Random valid VCFs, the ways to pack them, and a file's records in a form that can be compared."""

import gzip
import struct
import zlib

import cyvcf2
import numpy as np
from htslib_reference import HtslibSource

from hbdseg.genotypes.block import Reading
from hbdseg.genotypes.formats.vcf_header import parse_header

CONTIGS = ["1", "chr2", "chrUn_KI270302v1", "chrUn_KI280302v1", "scaffold_a_000001_end", "scaffold_b_000001_end"]
FILTERS = ["PASS", ".", "q10", "off-target", "q10;off-target"]
META = [
    "##fileformat=VCFv4.3",
    *(f"##contig=<ID={name},length=2000000000>" for name in CONTIGS),
    *(f'##FILTER=<ID={name},Description="">' for name in ("q10", "off-target")),
    *(f'##INFO=<ID={key},Number=.,Type=Float,Description="">' for key in ("AF", "MAF", "AF_EUR")),
    '##INFO=<ID=CSQ,Number=.,Type=String,Description="">',
    '##INFO=<ID=DB,Number=0,Type=Flag,Description="">',
    *(f'##FORMAT=<ID={key},Number=1,Type=String,Description="">' for key in ("GT", "PGT")),
    *(f'##FORMAT=<ID={key},Number=.,Type=Integer,Description="">' for key in ("PL", "AD", "AO", "DP", "GQ", "DPR")),
    *(f'##FORMAT=<ID={key},Number=.,Type=Integer,Description="">' for key in ("LAA", "LAD", "LPL")),
    *(f'##FORMAT=<ID={key},Number=.,Type=Float,Description="">' for key in ("GL", "LGL", "GP")),
]


def header(samples, meta=META):
    return "\n".join([*meta, "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *samples]), ""])


def bgzf_block(text, level=1):
    packed = zlib.compress(text, level, wbits=-15)
    start = bytes.fromhex("1f8b08040000000000ff060042430200") + struct.pack("<H", len(packed) + 25)
    return start + packed + struct.pack("<II", zlib.crc32(text), len(text))


def bgzf(text, size=65280):
    return b"".join(bgzf_block(text[start : start + size]) for start in range(0, len(text), size)) + bgzf_block(b"")


PACKINGS = {"plain": bytes, "gzip": gzip.compress, "bgzf": bgzf}


def random_vcf(random):
    samples = [f"s{number}" for number in range(random.choice([1, 1, 2, 3, 16, 17, 18, 33, 70]))]
    lines = [_record(random, len(samples)) for _ in range(random.randrange(30))]
    text = header(samples) + "".join(line + "\n" for line in lines)
    return text.replace("\n", random.choice(["\n", "\n", "\r\n"])).encode()


def _record(random, samples):
    alternates = random.choice([0, 1, 1, 1, 2, 9, 10, 14, 140])
    alleles = [random.choice(["A", "c", "GT", "*", "<NON_REF>", "T" * 70]) for _ in range(alternates)]
    keys = ["GT"]
    if random.random() < 0.6:
        keys = random.sample(["PL", "GL", "GP", "AD", "AO", "DP", "GQ", "DPR", "PGT"], random.randint(1, 6))
        if random.random() < 0.8:
            keys.insert(random.choice([0, 0, 0, random.randint(0, len(keys))]), "GT")
    if random.random() < 0.15:
        keys = ["GT", "LAA", *random.sample(["LPL", "LGL", "LAD", "AD", "DP"], random.randint(1, 4))]
    ploidies = random.choice([[2], [2], [1], [2] * 20 + [1], [1, 2, 3]])
    calls = []
    for sample in range(samples):
        local = random.sample(range(1, alternates + 1), random.randint(0, min(alternates, 3)))
        values = [_value(random, key, alternates, ploidies, local) for key in keys]
        dropped = sample > 0 and random.random() < 0.2
        calls.append(":".join(values[: random.randint(1, len(keys))] if dropped else values))
    info = [f"{key}={_list(random, _decimal)}" for key in ("AF", "MAF", "AF_EUR") if random.random() < 0.5]
    info += random.sample(["DB", "CSQ=" + "AF|" * random.randrange(60) + "x"], random.randint(0, 2))
    random.shuffle(info)
    position = random.randrange(10 ** random.randint(1, 9))
    fixed = [random.choice(CONTIGS), str(position), random.choice([".", "rs1" * 30]), random.choice(["A", "ACGT" * 20])]
    fixed += [",".join(alleles) or ".", random.choice([".", "31.5"]), random.choice(FILTERS), ";".join(info) or "."]
    return "\t".join([*fixed, ":".join(keys), *calls])


def _value(random, key, alternates, ploidies, local):
    if key == "LAA":
        return ",".join(map(str, local)) or "."
    if key in ("LAD", "LPL", "LGL"):
        count = len(local) + 1 if key == "LAD" else (len(local) + 1) * (len(local) + 2) // 2
        return ",".join("-" * (key == "LGL") + str(random.randrange(60)) for _ in range(count))
    if key == "GP":
        top = random.choice([0.3, 50])  # probabilities, or phred values
        return _list(random, lambda random: f"{random.uniform(0, top):.3f}")
    if key == "GT":
        alleles = [random.choice([".", "0", "0", str(random.randint(0, alternates))]) for _ in range(3)]
        return random.choice("/|").join(alleles[: random.choice(ploidies)])
    if key == "PGT":
        return "0|1" * random.choice([1, 1, 21, 50])
    if key == "GL":
        return _list(random, lambda random: random.choice(["-", "-", "-", ""]) + _decimal(random))
    return _list(random, lambda random: str(random.randrange(-1, 10 ** random.choice([1, 1, 2, 3, 4, 5, 9]))))


def _list(random, number):
    return ",".join("." if random.random() < 0.1 else number(random) for _ in range(random.choice([1, 2, 3, 3, 6, 25])))


def _decimal(random):
    value = random.random() * 10 ** random.randint(-6, 4)
    return random.choice([f"{value:.2f}", f"{value:g}", f"{value:.3E}", f"{value:.0f}", f"{value:.9f}".lstrip("0")])


def as_bcf(text_path, path, mode="wb"):
    """The same records, as htslib writes them."""
    reader = cyvcf2.VCF(str(text_path))
    writer = cyvcf2.Writer(str(path), reader, mode=mode)
    writer.write_header()
    for record in reader:
        writer.write_record(record)
    writer.close()
    return path


def reference(path):
    """A plain text VCF as htslib reads it."""
    with path.open("rb") as file:
        return HtslibSource(str(path), path, parse_header(str(path), file))


def records(source, parts=1, **reading):
    """One dict a record, whatever the blocks and parts."""
    readings = [Reading(part=(part, parts), **reading) for part in range(parts)]
    return [record for each in readings for block in source.map_blocks(unpack, each) for record in block]


def unpack(block):
    block = block.without_copies()
    types = {"contig": "int32", "position": "int64", "allele_text": "uint8", "allele_end": "int64", "filter": "int32"}
    types |= {"ploidy": "uint8", "genotypes": "int8", "info": "float32", "cm": "float64", "posteriors": "float32"}
    for column, dtype in (
        types | dict.fromkeys(["phred", "allele_depths", "depth", "second_alt_depth"], "int16")
    ).items():
        values = getattr(block, column)
        assert values is None or (values.dtype == dtype and values.flags.c_contiguous and values.flags.writeable)
    assert len(set(block.contigs)) == len(block.contigs) and len(set(block.filters)) == len(block.filters)
    unpacked = []
    for row, alleles in enumerate(np.split(block.allele_text, block.allele_end[:-1])):
        record = {
            "contig": block.contigs[block.contig[row]],
            "position": int(block.position[row]),
            "alleles": alleles.tobytes().decode(errors="replace"),
            "filter": block.filters[block.filter[row]],
            "ploidy": int(block.ploidy[row]),
            "genotypes": block.genotypes[row].tolist(),
        }
        for column in ("info", "cm"):
            if (values := getattr(block, column)) is not None and not np.isnan(values[row]):
                record[column] = float(values[row])
        for column in ("phred", "allele_depths", "depth"):
            if (values := getattr(block, column)) is not None and (values[row] != -1).any():
                record[column] = values[row].tolist()
        for column in ("second_alt_depth", "posteriors"):
            if (values := getattr(block, column)) is not None and values[row].any():
                record[column] = (values[row].astype(float) + 1e-6 * np.pi).round(2).tolist()  # off the rounding's edge
        unpacked.append(record)
    return unpacked
