"""What the name of a variable, file or column says about its role."""

import re
from pathlib import Path

LABEL = re.compile(
    r"(.* )?(\w*labels?|\w*truth|gt|gnd|class(es)?|classid|targets?|category|categories)|y"
)
LABEL_SUFFIX = re.compile(r"( (ids?|names?|true|all|train|test|vec|vector|onehot|one hot))+$")
ID = re.compile(
    r"(.* )?(ids?|uu?id)|(sample ?|file ?|row ?)?names?|(sample|subject|patient)(s|id)?"
    r"|files?|paths?|index|idx|row|barcodes?|unnamed|"
)
MASK = re.compile(
    r"(.* )?(masks?|ind|index|indicators?|presen(t|ce)|missing|observed|available|folds?)( .*)?"
)


def is_label_name(name: str) -> bool:
    return bool(LABEL.fullmatch(LABEL_SUFFIX.sub("", _words(name))))


def is_id_name(name: str) -> bool:
    """Also true of no name at all, which is how pandas and R head their row names."""
    words = _words(name)
    return bool(ID.fullmatch(words)) and bool(words or not name) and not is_label_name(name)


def is_mask_name(name: str) -> bool:
    return bool(MASK.fullmatch(_words(name)))


def natural_order(name: str | Path) -> list[str | int]:
    """A sort key that puts view2 before view10."""
    parts = re.split(r"([0-9]+)", str(name))
    return [int(part) if odd % 2 else part.casefold() for odd, part in enumerate(parts)]


def _words(name: str) -> str:
    """'trueLabel_2' -> 'true label'."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W\d_]+", spaced)).lower()
