"""Contig names: which spellings mean the same, and which contigs are autosomes."""

import re
from collections.abc import Collection, Iterable
from functools import cache
from typing import Literal

Role = Literal["autosome", "X", "Y", "mitochondrial", "unplaced"]

HUMAN_CHROMOSOMES = (*map(str, range(1, 23)), "X", "Y")

_ALIASES = {
    **{f"NC_{1 + index:06}": name for index, name in enumerate(HUMAN_CHROMOSOMES)},  # RefSeq
    **{f"CM{663 + index:06}": name for index, name in enumerate(HUMAN_CHROMOSOMES)},  # GenBank
    **{f"NC_{60925 + index:06}": name for index, name in enumerate(HUMAN_CHROMOSOMES)},  # RefSeq, T2T-CHM13
    **dict.fromkeys(("M", "MITO", "MTDNA", "NC_012920", "J01415"), "MT"),
}
_PREFIX = re.compile(r"^CHR(OM(OSOME)?)?_?(?=.)")
_ACCESSION_VERSION = re.compile(r"(?<=\d{5})\.\d+$")
_SEX_CHROMOSOME = re.compile(r"(?P<prefix>(SUPER|LG)_?|)(?P<letter>[XYZW])(_.*)?")
_ORGANELLE = re.compile(
    r"MT(_.*)?|M_.*|PT|CP"
    r"|.*(MITOCHONDRI|MITOGENOME|CHLOROPLAST|PLASTID|PLASTOME|APICOPLAST|KINETOPLAST).*"
    r"|(.*[^A-Z])?(MT|MITO|CHLORO|PLTD|(MT|CP|PT)DNA)([_.-]GENOME)?"  # as a word: SUPER_MT, Pf3D7_MITO
    r"|.*CHR(OM(OSOME)?)?_?(M|MT|PT|CP)"  # after a prefix: PseudochrM, Gmax_chrPt
)
_LETTERED = re.compile(r"(?P<prefix>.*CHR(OM(OSOME)?)?_?|)C")
_PSEUDOAUTOSOMAL = re.compile(r"XY|(X_)?PAR[12]")
_PLINK_HUMAN_CODES: dict[str, Role] = {"23": "X", "24": "Y", "25": "Y", "26": "mitochondrial"}
_BINS = ("0", "UN", "UNKNOWN")  # unrelated sequences under one name, so that positions mean nothing


@cache
def canonical(name: str) -> str:
    """A key under which chr1, Chr1, CHR01, NC_000001.10 and 1 are all "1", and M and chrM are "MT"."""
    key = _PREFIX.sub("", name.strip().upper())
    if (number := key.removesuffix(".0")).isdecimal():  # pandas writes 1.0 in a column with a gap
        return number.lstrip("0") or "0"
    return _ALIASES.get(_ACCESSION_VERSION.sub("", key), key)


def role(name: str, human: bool, names: Collection[str] = ()) -> Role:
    """How a contig is inherited. Z counts as "X"; W and pseudoautosomal contigs as "Y", which is never analysed.

    `names`, all the genome's contigs, tell X from the Roman ten, and a chloroplast's C from the third letter.
    """
    key = canonical(name)
    if _ORGANELLE.fullmatch(key):
        return "mitochondrial"
    if (third := _LETTERED.fullmatch(key)) and third["prefix"] + "B" not in map(canonical, names):
        return "mitochondrial"
    if _PSEUDOAUTOSOMAL.fullmatch(key):
        return "Y"
    if human and key not in HUMAN_CHROMOSOMES:
        return _PLINK_HUMAN_CODES.get(key, "unplaced")
    if sex := _SEX_CHROMOSOME.fullmatch(key):
        if sex["letter"] == "X" and {sex["prefix"] + "IX", sex["prefix"] + "XI"} <= set(map(canonical, names)):
            return "autosome"
        return "X" if sex["letter"] in "XZ" else "Y"
    return "unplaced" if key in _BINS else "autosome"


def highest_number(keys: Iterable[str]) -> int:
    """The highest-numbered chromosome among canonical names, or 0."""
    return max((int(key) for key in keys if key.isdecimal()), default=0)


def counterparts(contigs: Iterable[str], others: Iterable[str]) -> dict[str, str]:
    """For each contig, the canonical name that it has among `others`, if any.

    23 and X are the same where one side has only the first, the other only the second, and both could be human.
    """
    keys = {contig: canonical(contig) for contig in contigs}
    ours, theirs = set(keys.values()), set(map(canonical, others))
    same = {key: key for key in theirs}
    for numbered, lettered, our_name, their_name in ((ours, theirs, "23", "X"), (theirs, ours, "X", "23")):
        could_be_human = highest_number(numbered) <= 26 and highest_number(lettered) <= 22
        if could_be_human and "23" in numbered and "X" in lettered and "X" not in numbered:
            same[our_name] = their_name
    return {contig: same[key] for contig, key in keys.items() if key in same}


def in_words(name: str) -> str:
    """A contig in a sentence: "chromosome 16" for 16 and for chr16, while scaffold_7 speaks for itself."""
    bare = re.sub(r"^chr(?=.)", "", name, flags=re.IGNORECASE)
    return f"chromosome {bare}" if len(bare) <= 2 else name
