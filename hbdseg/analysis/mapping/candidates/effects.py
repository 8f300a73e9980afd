"""What a record's INFO says of one ALT allele: its gene, its consequence, and its frequency in populations."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote

from hbdseg.tables.delimited import parse_decimal

IMPACTS = ("HIGH", "MODERATE", "LOW", "MODIFIER")

_TAGS = ("CSQ", "ANN", "vep")
_LISTED_FIELDS = re.compile(r"(?:Format:|annotations:)[\s']*(.*\|.*?)['\"\s]*$")
# SnpEff's fields, under VEP's names.
_SNPEFF = {"Annotation": "Consequence", "Annotation_Impact": "IMPACT", "Gene_Name": "SYMBOL", "Gene_ID": "Gene"}
_SNPEFF |= {"Feature_ID": "Feature", "Transcript_BioType": "BIOTYPE", "HGVS.c": "HGVSc", "HGVS.p": "HGVSp"}
_SNPEFF_FIELDS = "Allele|Annotation|Annotation_Impact|Gene_Name|Gene_ID|Feature_Type|Feature_ID|Transcript_BioType|Rank"
_SNPEFF_FIELDS += "|HGVS.c|HGVS.p"
# For annotations that leave IMPACT out.
_CONSEQUENCES = {
    "HIGH": r"ablation|amplification|splice_(acceptor|donor)_variant|stop_(gained|lost)|frameshift|start_lost",
    "MODERATE": r"inframe|missense|protein_altering",
    "LOW": r"splice|synonymous|retained_variant|incomplete_terminal",
}
_DATABASE = r"(gnomad|exac|1000g|1kg|tgp|topmed|esp)[a-z\d]*"
_KIND_OF_DATA = r"(_(exomes?|genomes?|joint|v\d+))?"
_WHOLE_DATABASE = re.compile(rf"(dbnsfp_)?{_DATABASE}{_KIND_OF_DATA}_(af|all){_KIND_OF_DATA}|af_{_DATABASE}", re.I)
_ONE_POPULATION = re.compile(rf"(dbnsfp_)?{_DATABASE}(_\w+)?_af(_\w+)?|(max|popmax|grpmax)_af|af_(pop|grp)max", re.I)

Entry = dict[str, str]  # of one allele in one transcript, by field


class Effect(NamedTuple):
    gene: str | None = None
    consequence: str | None = None
    impact: str | None = None
    hgvs: str | None = None
    frequency: float = math.nan


class EffectReader:
    """Reads the records of one file."""

    def __init__(self, descriptions: Mapping[str, str], af_tag: str | None) -> None:
        """`descriptions` has the header's for each INFO tag. `af_tag` names a frequency to prefer to all others."""
        self._fields = {}
        for tag in _TAGS:
            found = _LISTED_FIELDS.search(descriptions.get(tag, ""))
            if listed := found[1] if found else _SNPEFF_FIELDS if tag == "ANN" else None:
                self._fields[tag] = [name.strip() for name in listed.split("|")]
        fields = [name for names in self._fields.values() for name in names]
        names = dict.fromkeys([*fields, *descriptions])
        # The frequency is the highest in the first of these sets that has any. In INFO, AF is the file's own.
        self._frequency_names = [
            [af_tag] if af_tag else [],
            [name for name in names if _WHOLE_DATABASE.fullmatch(name)] + ["AF"] * ("AF" in fields),
            [name for name in names if _ONE_POPULATION.fullmatch(name)],
        ]
        self._af_tag, self.has_af_tag = af_tag, af_tag in names

    def read(self, info: Mapping[str, Any], ref: str, alts: Sequence[str], index: int) -> Effect:
        """The effect of `alts[index]`, in the transcript where it is worst."""
        entries = [entry for tag in self._fields for entry in self._entries(tag, info.get(tag), ref, alts, index)]
        worst = min(entries, key=_harmlessness, default={})
        return Effect(
            gene=worst.get("SYMBOL") or worst.get("Gene"),
            consequence=worst.get("Consequence"),
            impact=_impact(worst),
            hgvs=_hgvs(worst),
            frequency=self._frequency(info, entries, len(alts), index),
        )

    def _entries(self, tag: str, text: Any, ref: str, alts: Sequence[str], index: int) -> list[Entry]:
        if not isinstance(text, str):
            return []
        names = [_SNPEFF.get(name, name) for name in self._fields[tag]]
        entries = [
            {name: value for name, value in zip(names, entry.split("|"), strict=False) if value not in ("", ".")}
            for entry in text.split(",")
        ]
        if len(alts) > 1 and "ALLELE_NUM" in names:
            return [entry for entry in entries if entry.get("ALLELE_NUM") == str(index + 1)]
        if "Allele" not in names or (len(alts) == 1 and len({entry.get("Allele") for entry in entries}) == 1):
            return entries
        # A record that was split keeps the entries of its former ALTs, so even a lone ALT must be looked for.
        present = {entry.get("Allele", "").upper() for entry in entries}
        styles = [_as_vep_spells(ref, alts), [alt.upper() for alt in alts], [_changed_bases(ref, alt) for alt in alts]]
        if "Annotation" in self._fields[tag]:
            del styles[0]  # SnpEff writes ALT as it is
        spelled = max(styles, key=lambda style: len(present.intersection(style)))[index]
        return [entry for entry in entries if entry.get("Allele", "").upper() == spelled]

    def _frequency(self, info: Mapping[str, Any], entries: list[Entry], alts: int, index: int) -> float:
        for names in self._frequency_names:
            texts = [text for name in names for entry in entries if name in entry for text in entry[name].split("&")]
            for name in names:
                if (name != "AF" or name == self._af_tag) and (value := info.get(name)) is not None:
                    values = value if isinstance(value, tuple) else str(value).split(",")
                    if len(values) in (alts, alts + 1):  # REF's may come first
                        texts.append(str(values[index - alts]))
            if known := [
                number for number in map(parse_decimal, set(texts)) if number is not None and 0 <= number <= 1
            ]:
                return max(known)
        return math.nan


def without_shared_end(ref: str, alt: str) -> tuple[str, str]:
    """A variant without the bases that pad it in a record with a longer allele."""
    ref, alt = ref.upper(), alt.upper()
    shared = min(_shared_start(ref[::-1], alt[::-1]), len(ref) - 1, len(alt) - 1)
    return ref[: len(ref) - shared], alt[: len(alt) - shared]


def _shared_start(one: str, other: str) -> int:
    """How many letters both start with."""
    shorter = min(len(one), len(other))
    return next((at for at in range(shorter) if one[at] != other[at]), shorter)


def _as_vep_spells(ref: str, alts: Sequence[str]) -> list[str]:
    """In a record with an indel, VEP drops the first base if all alleles have it, and writes a dash for nothing."""
    bases = [allele.upper() for allele in (ref, *alts) if allele.isalpha()]
    anchored = len(set(map(len, bases))) > 1 and len({allele[0] for allele in bases}) == 1
    return [(alt[1:] or "-" if anchored and alt.isalpha() else alt).upper() for alt in alts]


def _changed_bases(ref: str, alt: str) -> str:
    """An allele as VEP's --minimal spells it."""
    ref, alt = without_shared_end(ref, alt)
    return alt[_shared_start(ref, alt) :] or "-"


def _impact(entry: Entry) -> str | None:
    if (stated := entry.get("IMPACT", "").upper()) in IMPACTS:
        return stated
    if "Consequence" not in entry:
        return None
    return next(
        (impact for impact, terms in _CONSEQUENCES.items() if re.search(terms, entry["Consequence"])), "MODIFIER"
    )


def _harmlessness(entry: Entry) -> tuple[int, ...]:
    """A key that puts first the worst effect on a protein, and among equals the gene's main transcript."""
    impact = _impact(entry) or "MODIFIER"
    beside_the_gene = "stream_gene" in entry.get("Consequence", "")
    coding = entry.get("BIOTYPE", "protein_coding") == "protein_coding"
    main = bool(entry.keys() & {"MANE_SELECT", "CANONICAL", "PICK"})
    return impact == "MODIFIER", beside_the_gene, not coding, IMPACTS.index(impact), not main


def _hgvs(entry: Entry) -> str | None:
    """Such as ENST00000234420.5:c.116G>A p.Gly39Glu."""
    coding, protein = entry.get("HGVSc", ""), entry.get("HGVSp", "").rpartition(":")[2]
    if coding and ":" not in coding and "Feature" in entry:
        coding = f"{entry['Feature']}:{coding}"
    return unquote(f"{coding} {protein}").strip() or None
