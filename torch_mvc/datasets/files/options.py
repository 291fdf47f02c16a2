"""The arguments of `load_views`, and the errors that advise on them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from torch_mvc.errors import InputError

Choice = str | int | bool | None
"""A name, a position, False for none, or None to go by what the file shows."""
LISTS = ("ignore", "annotations", "categorical")


@dataclass(frozen=True)
class Options:
    views: list[str]
    labels: Choice
    annotations: list[str | int]
    categorical: list[str | int]
    ignore: list[str | int]
    samples: str | Mapping[str, str] | None
    id_column: Choice
    id_pattern: str | None
    min_overlap: float | None
    present: Choice
    missing: str | None
    header: bool | None
    separator: str | None
    decimal: str | None
    empty_rows: str | None
    encoding: str
    is_one_file: bool
    found: set[tuple[str, str | int]] = field(default_factory=set)  # what `names` has matched

    def given(self, option: str) -> list[str | int]:
        """The names or positions in an option."""
        value = getattr(self, option)
        if isinstance(value, list | Mapping):
            return list(value)
        return [] if value is None or isinstance(value, bool) else [value]

    def names(self, option: str, aliases: Collection[str | int]) -> bool:
        """Whether an option names the thing that has these aliases."""
        matches = [(option, each) for each in self.given(option) if each in aliases]
        self.found.update(matches)
        return bool(matches)

    def samples_of(self, aliases: Collection[str]) -> str | None:
        if not isinstance(self.samples, Mapping):
            return self.samples
        return next((self.samples[each] for each in aliases if self.names("samples", [each])), None)

    def refusal(self, cause: str, *settings: str) -> InputError:
        """An error that advises those settings, such as "header=true", that were not given."""
        advice = []
        for setting in settings:
            option, _, value = setting.partition("=")
            if getattr(self, option) in (None, []):
                advice.append(setting)
            elif option in LISTS:
                advice.append(f"{value} in {option} too")
        return InputError(f"{cause} Give {' or '.join(advice)}." if advice else cause)
