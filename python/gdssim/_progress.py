"""The progress bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

Listener: TypeAlias = Callable[[float], object]
Progress: TypeAlias = bool | Listener

_QUIET_SECONDS = 0.7


@contextmanager
def listening(progress: Progress) -> Iterator[Listener]:
    """The caller's function, or a bar that shows in a terminal or a notebook once the work has taken a while."""
    if callable(progress):
        yield progress
        return
    if not (progress and ("ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty()))):
        yield lambda _: None
        return
    from tqdm import tqdm

    layout = "{bar} {percentage:3.0f}%, {remaining} left"
    with tqdm(total=1.0, delay=_QUIET_SECONDS, leave=False, miniters=0, bar_format=layout) as bar:
        yield lambda share: bar.update(share - bar.n)
