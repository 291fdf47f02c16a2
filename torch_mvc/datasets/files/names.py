"""What the name of a variable, file or column says about its role."""

import re
from pathlib import Path

LABEL = re.compile(
    r"(.* )?(\w*labels?|\w*truth|lbl|gt|gnd|class(es)?|classid|targets?|category|categories)|y"
)
LABEL_SUFFIX = re.compile(r"( (ids?|names?|true|all|train|test|vec|vector|onehot|one hot))+$")
ID = re.compile(
    r"(.* )?(ids?|uu?id)|(sample ?|file ?|row ?)?names?|(sample|subject|patient)(s|id)?"
    r"|files?|paths?|index|idx|row|barcodes?|unnamed|"
)
MASK = re.compile(
    r"(.* )?(masks?|ind|index|indicators?|presen(t|ce)|missing|observed|available|folds?)( .*)?"
    r"|has .*"
)
COUNT = re.compile(r"(n|nb|num|number)( of)? .*")
# Columns of integers that describe the experiment. Those of the second kind are no classes either.
GROUPING = r"cluster|group|outcome|subtype|diagnosis|condition|species|cell ?type"
DESIGN = r"(.* )?(batch|split|train|test|site|session|trial|replicate|timestamp)"
METADATA = r"meta( ?data)?|annotations?|col ?data|obs|sample ?(info|sheet)|splits?|subjects?( \w+)?"
FEATURE = re.compile(r"(hugo |gene )symbol|(genes?|features?|probes?|otu)( (ids?|names?))?")


def is_label_name(name: str) -> bool:
    """Also true of label_cat, which is how a column of one-hot labels is named."""
    words = LABEL_SUFFIX.sub("", _words(name))
    is_dummy = re.fullmatch(r"label (?!count|size|length).*", words)
    return bool(LABEL.fullmatch(words) or is_dummy) and not COUNT.fullmatch(words)


def is_annotation_name(name: str) -> bool:
    return bool(re.fullmatch(f"{GROUPING}|{DESIGN}", _words(name)))


def is_design_name(name: str) -> bool:
    return bool(re.fullmatch(DESIGN, _words(name)))


def is_metadata_file(stem: str) -> bool:
    """Such as orl_labels, but not no_labels or features_with_labels."""
    words = _words(stem)
    has_more = re.search(r"\b(no|with|without|and)\b", words)
    return (is_label_name(stem) and words != "y" and not has_more) or bool(
        re.fullmatch(METADATA, words)
    )


def is_feature_heading(name: str) -> bool:
    return bool(FEATURE.fullmatch(_words(name)))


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
