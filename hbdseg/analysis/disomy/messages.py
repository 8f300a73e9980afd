"""What a search for disomy tells its user as it runs."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd

from hbdseg.analysis.disomy.files import DisomyResult
from hbdseg.analysis.patients import IMPRINTED
from hbdseg.cohort import account
from hbdseg.genome.builds import build_of_run
from hbdseg.genome.contigs import canonical
from hbdseg.pipeline.plan import Plan

log = logging.getLogger(__name__)

# The genotypes are read as for a fit, most of whose choices have no bearing on a trio.
_CHOICES_THAT_MATTER = ("build", "filter", "indels", "sites", "missing calls", "genetic map", "contigs like")
_NEARLY_ALL = 0.9


def matters(choice: str) -> bool:
    return choice.lower().startswith(_CHOICES_THAT_MATTER)


@contextmanager
def only_choices_that_matter() -> Iterator[None]:
    """Keep the others out of the log."""

    def shown(record: logging.LogRecord) -> bool:
        return matters(record.getMessage())

    account.log.addFilter(shown)
    try:
        yield
    finally:
        account.log.removeFilter(shown)


def log_findings(found: DisomyResult, plan: Plan) -> None:
    for trio in found.trios[found.trios["note"] != "."].to_dict("records"):
        log.warning("%s: %s", trio["sample"], trio["note"])
    for _, parts in found.disomy.groupby(["sample", "chrom", "parent"]):
        log.info("%s: %s", parts["sample"].iloc[0], _describe_disomy(parts, plan))
    for row in found.deletions.to_dict("records"):
        place = f"{row['chrom']}:{row['start'] + 1:,}-{row['end']:,} ({row['mb']:.1f} Mb)"
        log.info("%s: the %s copy of %s is deleted, which is no disomy", row["sample"], row["origin"], place)
    searched, total = int(found.trios["disomy_mb"].notna().sum()), len(found.trios)
    with_disomy = found.disomy["sample"].nunique()
    log.info("Searched %s of %s trios, and found disomy in %s", f"{searched:,}", f"{total:,}", with_disomy or "none")


def _describe_disomy(parts: pd.DataFrame, plan: Plan) -> str:
    """The rows of disomy.bed for one child, chromosome and parent, as one finding."""
    chrom, origin, parent = parts[["chrom", "origin", "parent"]].iloc[0]
    windows = plan.grid.contig == plan.contigs.index(chrom)
    whole = bool(parts["mb"].sum() * 1e6 >= _NEARLY_ALL * (plan.grid.end - plan.grid.start)[windows].sum())
    kinds = " and ".join(f"{mb:.1f} Mb of {kind}disomy" for kind, mb in parts.groupby("kind")["mb"].sum().items())
    place = f"{chrom}:{parts['start'].min() + 1:,}-{parts['end'].max():,}"
    text = f"{origin} disomy of {'the whole chromosome, ' * whole}{place} ({kinds}), with both copies from {parent}"
    human = build_of_run({"settings": plan.settings.changed(), "choices": plan.account.choices})
    return text + "; this chromosome is imprinted" * bool(human and canonical(chrom) in IMPRINTED)
