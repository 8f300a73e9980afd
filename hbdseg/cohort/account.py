"""The record of what was chosen for the user and what was left out, which ends up in run.json."""

import logging
from collections import Counter
from dataclasses import dataclass, field

log = logging.getLogger(__name__)


@dataclass
class Account:
    """The choices made for the user, and the records left out."""

    choices: list[dict[str, str]] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)

    def choose(self, what: str, choice: str, why: str) -> None:
        entry = {"what": what, "choice": choice, "why": why}
        if entry not in self.choices:
            self.choices.append(entry)
            log.info("%s: %s (%s)", what[0].upper() + what[1:], choice, why)
