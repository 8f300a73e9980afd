"""Where the candidates' frequencies come from, beyond the annotation that is recognised by its name."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from hbdseg.analysis.mapping.candidates.effects import without_shared_end
from hbdseg.analysis.mapping.options import MapOptions
from hbdseg.calls.records import SAMPLES_FOR_FREQUENCIES
from hbdseg.genotypes.alleles import allele_hash
from hbdseg.genotypes.block import Source
from hbdseg.results.result import Result
from hbdseg.tables.frequencies import SiteKeys, read_frequencies
from hbdseg.threads import available_cpus

log = logging.getLogger(__name__)


class FrequencySources(NamedTuple):
    file: Path | None
    tag: str | None  # in that file or, without one, in the genotypes' INFO

    @classmethod
    def choose(cls, result: Result, options: MapOptions) -> "FrequencySources":
        """Those of `map`'s options, or else those that the fit used."""
        if options.frequencies or options.af_tag:
            return cls(options.frequencies, options.af_tag)
        settings = result.run.get("settings", {})
        if path := settings.get("frequencies"):
            if Path(path).is_file():
                return cls(Path(path), settings.get("af_tag"))
            log.warning("%s: the fit's frequencies are no longer there; give --frequencies to use them", path)
            return cls(None, None)
        # In a larger cohort, the fit also takes an AF that was counted in the cohort itself.
        used_af = any(choice["choice"] == "INFO/AF" for choice in result.run.get("choices", []))
        few = len(result.samples) < SAMPLES_FOR_FREQUENCIES
        return cls(None, settings.get("af_tag") or ("AF" if used_af and few else None))

    @property
    def info_tag(self) -> str | None:
        return None if self.file else self.tag

    def of(self, candidates: pd.DataFrame, sources: Sequence[Source]) -> np.ndarray:
        """The file's frequency for each candidate that it has, and the table's own `frequency` for the others."""
        annotated = candidates["frequency"].to_numpy(float)
        if self.file is None or candidates.empty:
            return annotated
        contig, contigs = pd.factorize(candidates["chrom"])
        alleles = map(without_shared_end, candidates["ref"], candidates["alt"])
        ref, alt = np.array([list(map(allele_hash, pair)) for pair in alleles], np.uint32).T
        keys = SiteKeys(list(contigs), contig.astype(np.int32), candidates["position"].to_numpy(np.int64), ref, alt)
        files = [Path(source.files[0]) for source in sources]
        given, _ = read_frequencies(self.file, keys, self.tag, files, available_cpus(), may_be_novel=True)
        if known := int(np.isfinite(given).sum()):
            log.info("%s: has %s of the %s candidates", self.file, f"{known:,}", f"{len(given):,}")
        else:
            log.warning("%s: has no candidate's frequency; check its build, its contigs and --af-tag", self.file)
        return np.where(np.isnan(given), annotated, given)
