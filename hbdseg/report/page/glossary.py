"""The page's glossary. It is plain text, since neither paper nor a phone has tooltips."""

from collections.abc import Iterable, Mapping

from hbdseg.report.page.columns import Column

Terms = list[tuple[str, str]]

_WORDS = [
    ("HBD", "Homozygous by descent: both copies of a stretch come from one ancestor, through both parents."),
    ("Segment", "A stretch that is probably HBD. A recessive variant in it is homozygous."),
    ("Run", "A run of homozygosity: a stretch with next to no heterozygous calls, however old its cause."),
    ("Mb, cM", "Millions of base pairs, and centimorgans: length on the genetic map. In humans 1 cM is about 1 Mb."),
    ("NA", "The data cannot give this value."),
]
_FLAGS = [
    ("gap", "The segment spans 3 Mb or more without a call, such as a centromere. Nothing is known of that part."),
    (
        "upd?",
        "This chromosome has more HBD than the others explain, as when both copies come from one parent (uniparental "
        "disomy). Chance does that too. The parents' genotypes can tell, with hbdseg disomy.",
    ),
    ("deletion?", "Depth drops inside the segment, so one copy may be missing. Poor capture or mapping does that too."),
]


def glossary(tables: Mapping[str, Iterable[Column]]) -> dict[str, Terms]:
    """The terms under each heading: the basic words, the flags, and the columns of these tables."""
    columns = {
        heading: [(column.heading, column.meaning) for column in table if column.meaning]
        for heading, table in tables.items()
    }
    parts = {"Words": _WORDS, **columns, "Flags, which are hints and not findings": _FLAGS}
    return {heading: terms for heading, terms in parts.items() if terms}
