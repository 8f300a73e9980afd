"""Telling the user how far a stage has got: a bar on a terminal, and now and then a plain line in a log."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 30


@contextmanager
def progress(task: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share done."""
    if log.isEnabledFor(logging.INFO) and sys.stderr.isatty():
        from tqdm import tqdm
        from tqdm.contrib.logging import logging_redirect_tqdm

        layout = "{desc} {percentage:3.0f}% |{bar}| {elapsed}, {remaining} to go"
        with (
            logging_redirect_tqdm([logging.getLogger("hbdseg")]),
            tqdm(total=1000, desc=task, bar_format=layout, leave=False) as bar,
        ):
            yield lambda share: bar.update(int(1000 * share) - bar.n)
        return

    last_line = time.monotonic()

    def report(share: float) -> None:
        nonlocal last_line
        if time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            log.info("%s: %.0f%%", task, 100 * share)

    log.info("%s", task)
    yield report
