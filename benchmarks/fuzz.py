"""Feed the text decoder damaged files, with every array access checked.

Each must give a one-line DataError or the right records: no crash, no hang, no shorter or different result.
The first input that does otherwise stops the run and is left in the folder that is printed at the start.
"""

import argparse
import faulthandler
import gzip
import os
import re
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np

os.environ["NUMBA_BOUNDSCHECK"] = "1"
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from htslib_reference import call_values, keys_to_read
from vcf_writer import PACKINGS, bgzf, random_vcf, records, unpack

from hbdseg.errors import DataError
from hbdseg.genotypes import lines, streams
from hbdseg.genotypes.decoding.records import BadLine, TextDecoder
from hbdseg.genotypes.formats.vcf_header import FIXED_COLUMNS
from hbdseg.genotypes.opening import open_genotypes

SPLINTERS = [bytes([byte]) for byte in b"\t\t\n\r\0:,;=/|.-+e#0129\xff"]
SPLINTERS += [
    b"",
    b"GT",
    b"PL",
    b"GL",
    b"AD",
    b"DP",
    b"GP",
    b"LAA",
    b"LAD",
    b"LPL",
    b"AF=",
    b"inf",
    b"nan",
    b"1e999",
    b"0/1\t",
    b"9" * 70,
]
NUMBER = re.compile(rb"\.?|[-+]?(inf|infinity|nan|(\d+\.?\d*|\.\d+)(e[-+]?\d+)?)", re.IGNORECASE)
CALL = re.compile(rb"[/|]?(\d+|\.)([/|](\d+|\.))*")


def damage(random: Random, data: bytes) -> bytes:
    for _ in range(random.choice([1, 1, 1, 2, 5])):
        at, other = random.randint(0, len(data)), random.randint(0, len(data))
        splinter = random.choice([*SPLINTERS, random.randbytes(1), data[other : other + random.randrange(200)]])
        removed = random.choice([0, 0, 1, 1, 1, 1, 2, 8, 100, len(data)])
        data = data[:at] + splinter * random.choice([1, 1, 1, 1, 2, 40]) + data[at + removed :]
    return data


def slow_number(text: bytes) -> float:
    with np.errstate(over="ignore"):
        return float(np.float32(text.decode() if text not in (b"", b".") else "nan"))


def slow_record(line: bytes, samples: int) -> dict | None:
    """Part of what a line means, by regular expressions. None if it is malformed."""
    columns = line.removesuffix(b"\r").split(b"\t")
    if columns[9 + samples :] == [b""]:
        columns.pop()
    if len(columns) != 9 + samples or re.search(rb"[\0-\x08]", line) or line.startswith(b"#"):
        return None
    contig, position, _, reference, alternates, *_ = columns
    if not (contig and reference and alternates and position.isdigit() and int(position) < 1 << 56):
        return None
    if b"," in reference:
        return None
    alleles = reference if alternates == b"." else reference + b"," + alternates
    highest = 0 if alternates == b"." else alternates.count(b",") + 1
    keys = columns[8].split(b":")
    numeric_keys = keys_to_read([key.decode(errors="replace") for key in keys])
    calls, numbers = [], []
    for column in columns[9:]:
        if column.count(b":") >= len(keys):
            return None
        fields = dict(reversed(list(zip(keys, column.split(b":"), strict=False))))
        texts = {key: fields.get(key.encode(), b"").split(b",") for key in numeric_keys}
        if not all(NUMBER.fullmatch(text) for values in texts.values() for text in values):
            return None
        numbers.append({key: list(map(slow_number, values)) for key, values in texts.items()})
        call = fields.get(b"GT", b"." if b"GT" in keys else b"./.")
        indices = [-1 if allele == b"." else int(allele) for allele in re.findall(rb"\d+|\.", call)]
        if not CALL.fullmatch(call) or max(indices) > highest:
            return None
        calls.append(indices)
    names, ploidy = ["REF", *alternates.decode(errors="replace").split(",")[:highest]], max(map(len, calls))
    try:
        values = [
            call_values(names, each, len(call) == 1 and call != [-1], ploidy)
            for call, each in zip(calls, numbers, strict=True)
        ]
    except ValueError:
        return None
    counts = {column: [each[column] for each in values] for column in ("phred", "allele_depths", "depth")}
    return {
        "contig": contig.decode(errors="backslashreplace"),
        "position": int(position),
        "alleles": alleles.decode(errors="replace"),
        "genotypes": [[min(index, 127) for index in [*call, -2][:2]] for call in calls],
        **{column: each if np.max(each) >= 0 else None for column, each in counts.items()},
    }


def compare(found: list[dict] | None, body: bytes, samples: int) -> str:
    expected = [slow_record(line, samples) for line in body.split(b"\n") if line not in (b"", b"\r")]
    if found is None:
        assert None in expected, "a valid text was refused"
        return "refused"
    assert None not in expected, "a malformed text was accepted"
    assert [{key: record.get(key) for key in expected[0]} for record in found] == expected, "the records differ"
    return "read"


def fuzz_lines(random: Random, body: bytes, samples: int, path: Path) -> str:
    """A few lines in a buffer with no more padding than is promised."""
    body = damage(random, b"".join(random.choices(body.splitlines(keepends=True) or [b""], k=2))) + b"\n"
    path.write_bytes(body)
    try:
        _, block = TextDecoder(FIXED_COLUMNS, ["sample"] * samples, "AF", strict=True).decode(lines.TextChunk.of(body))
    except BadLine:
        return compare(None, body, samples)
    return compare(unpack(block) if block else [], body, samples)


def read(random: Random, data: bytes, path: Path) -> list[dict] | None:
    path.write_bytes(data)
    lines.CHUNK, streams.SMALL_READ_BYTES = random.choice([200, 5000, 1 << 18]), random.choice([100, 1 << 15])
    try:
        return records(open_genotypes(path), random.choice([1, 1, 2, 5]), threads=random.randint(1, 3), info_tag="AF")
    except DataError as error:
        assert str(error).startswith(str(path)) and len(str(error).splitlines()) == 1, "the message is not one line"
        return None


def pack(random: Random, text: bytes, packing: str) -> bytes:
    return bgzf(text, random.choice([150, 3000, 65280])) if packing == "bgzf" else PACKINGS[packing](text)


def fuzz_file(random: Random, path: Path, counts: Counter) -> None:
    text = random_vcf(random)
    start = text.index(b"\n", text.index(b"#CHROM")) + 1
    head, body = text[:start], text[start:]
    samples = head.count(b"\t") - 8
    clean = read(random, text, path)
    for _ in range(40):
        counts["lines", fuzz_lines(random, body, samples, path)] += 1
    for packing in PACKINGS:
        damaged = damage(random, body) + b"\n"
        counts["records", compare(read(random, pack(random, head + damaged, packing), path), damaged, samples)] += 1
        found = read(random, pack(random, damage(random, head[:-1]) + b"\n" + body, packing), path)
        counts["header", "refused" if found is None else "read"] += 1
        assert found is None or found[len(found) - len(clean) :] == clean, "a damaged header changed the records"
        found = read(random, pack(random, text[: random.randint(start, len(text))], packing), path)
        counts["cut text", "refused" if found is None else "read"] += 1
        # Intact compression vouches for a last number, so only plain text can tell that it lost digits.
        whole = len(found or []) - (packing != "plain")
        assert not found or found[:whole] == clean[:whole], "a cut line was accepted"
    for packing in ("gzip", "bgzf", "bgzf"):
        damaged = damage(random, pack(random, text, packing))
        found = read(random, damaged, path)
        counts["packing", "refused" if found is None else "read"] += 1
        # Losing or repeating whole blocks leaves a valid file of another text, as zlib confirms.
        assert found in (None, clean) or gzip.decompress(damaged) != text, "damaged compression changed the records"


def main() -> None:
    sys.set_int_max_str_digits(0)  # the reference parser meets numbers with thousands of digits
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--seed", type=int, default=0, help="of the first file; the next ones count up from it")
    options = parser.parse_args()
    folder, counts, seed = Path(tempfile.mkdtemp(prefix="hbdseg-fuzz-")), Counter(), options.seed
    print(folder, flush=True)
    faulthandler.enable()
    end = time.monotonic() + 60 * options.minutes
    try:
        while time.monotonic() < end:
            faulthandler.dump_traceback_later(300, exit=True)
            fuzz_file(Random(seed), folder / "input", counts)
            seed += 1
    finally:
        print(f"{counts.total()} inputs, up to seed {seed}, in {time.process_time():.0f} CPU seconds")
        for (place, outcome), count in sorted(counts.items()):
            print(f"{place}\t{outcome}\t{count}")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
