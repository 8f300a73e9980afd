"""Finding the samples that a user names, and suggesting the nearest when one is unknown."""

import difflib
import heapq
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from hbdseg.arguments import Table
from hbdseg.errors import DataError
from hbdseg.tables.delimited import column_key, parse_position
from hbdseg.tables.text import read_lines

SAMPLE_HEADINGS = (
    *("sample", "sampleid", "samplename", "iid", "individual", "individualid", "indiv", "ind", "indid"),
    *("id", "samples", "subject", "subjectid", "animal", "animalid", "name"),
)
_SHORTLIST = 200


class SampleIndex:
    """Looks names up as written, then regardless of Unicode normal form, then as a spreadsheet rewrites numbers."""

    def __init__(self, samples: Sequence[str]) -> None:
        self.samples = samples
        self._index = {_normal(name): index for index, name in enumerate(samples)}
        self._index.update((name, index) for index, name in enumerate(samples))

    def find(self, name: str) -> int | None:
        """The sample so written or, for 7 or 7.0, the only one whose name is that number, such as 007."""
        found = self.find_as_written(name)
        if found is None and (number := parse_position(name)) is not None and not re.match(r"0\d", name):
            alike = self._by_number.get(number, [])
            return alike[0] if len(alike) == 1 else None
        return found

    def find_as_written(self, name: str) -> int | None:
        # Our own tables put an apostrophe before a name that a spreadsheet would run as a formula.
        for spelling in (name, _normal(name), name.removeprefix("'")):
            if spelling in self._index:
                return self._index[spelling]
        return None

    @cached_property
    def _by_number(self) -> dict[int, list[int]]:
        by_number = defaultdict(list)
        for index, name in enumerate(self.samples):
            if name.isdecimal():
                by_number[int(name)].append(index)
        return by_number

    def unknown(self, name: str) -> str:
        """The message for a name that `find` does not know."""
        nearest = self._nearest(name)
        hint = f"did you mean {nearest!r}?" if nearest else f"they have names such as {list(self.samples[:3])}"
        return f"no sample {name[:80]!r} in the genotypes; {hint}"

    def _nearest(self, name: str) -> str | None:
        # difflib is too slow for a biobank, so it sees only the names that share most pairs of letters.
        name = name[:80].lower()
        padded = f"\0{name.lstrip('0')}\0"
        pairs = {padded[i : i + 2] for i in range(len(padded) - 1)}

        def shared_pairs(sample: str) -> tuple[int, int]:
            return sum(map(f"\0{sample.lower().lstrip('0')}\0".__contains__, pairs)), -len(sample)

        shortlist = {sample.lower(): sample for sample in heapq.nlargest(_SHORTLIST, self.samples, key=shared_pairs)}
        alike = [key for key in shortlist if _bare(key) == _bare(name)]
        close = alike or difflib.get_close_matches(name, shortlist, n=1, cutoff=0.5)
        return shortlist[close[0]] if close else None


def _normal(name: str) -> str:
    return unicodedata.normalize("NFKC", name.strip())


def _bare(name: str) -> str:
    """A name without punctuation, or the leading zeros that spreadsheets drop."""
    return re.sub(r"(?<!\d)0+(?=\d)|[\W_]", "", name)


def select_samples(names: Sequence[str], samples: Sequence[str]) -> np.ndarray:
    """The indices of `names` in `samples`, ascending and each once. A list may start with a heading."""
    index = SampleIndex(samples)
    chosen = set()
    for place, name in enumerate(names):
        if (found := index.find(name)) is not None:
            chosen.add(found)
        elif place > 0 or len(names) == 1 or column_key(name) not in SAMPLE_HEADINGS:
            raise DataError(index.unknown(name))
    return np.array(sorted(chosen), np.intp)


def read_sample_names(path: Table) -> list[str]:
    """The names in a file that has one on each line."""
    cells = (line.strip().rstrip(",;").strip() for line in read_lines(path) if not line.startswith(("sep=", "# ")))
    names = [cell[1:-1].replace('""', '"') if re.fullmatch('".*"', cell) else cell for cell in cells]
    if not any(names):
        raise DataError(f"{path}: no sample names; give one a line")
    return [name for name in names if name]
