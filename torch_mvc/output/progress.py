"""Progress bars that appear only on a terminal, and only for work that takes a while."""

from collections.abc import Iterator

from tqdm import tqdm

DELAY_SECONDS = 1


def progress(steps: range, name: str, show: bool) -> Iterator[int]:
    # disable=None is tqdm's "only on a terminal".
    yield from tqdm(steps, name, disable=None if show else True, delay=DELAY_SECONDS, leave=False)
