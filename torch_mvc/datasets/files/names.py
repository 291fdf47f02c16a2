"""The conventional names. Letter case and the marks between words make no difference."""

import re
from pathlib import Path

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zip")
ID = r"(.+ )?id|uuid|(sample|patient|subject|participant)(id)?|barcode|index|unnamed( \d+)+"
IDS = r"(.+ )?ids|(sample |file |row |obs )?names?|rownames|samples|barcodes|cells"
LABEL = (
    r"(.+ )?labels?|(true|class)labels?|(ground ?)?truth|gt|gnd|lbl|y( true)?|target|category"
    r"|(class|label|target|category) ?(id|name)|class"
)
CLASS = (
    r"species|subtype|cell ?type|diagnosis|cluster|subfolder"  # the labels, if nothing is called so
)
DESIGN = r"batch|split|fold|site|group|outcome|condition"
FEATURE = r"(hugo |gene )?symbol|(gene|feature|probe|otu|protein|mirna)s?( (ids?|names?))?|id ref"
MASK = r"(.+ )?(masks?|ind|index|indicators?|presen(t|ce)|missing|observed|folds?)( .+)?|has .+"
OUTCOME = r"(.+ )?(death|survival|vital status|censored)( .+)?|event|(os|pfs)( .+)"
ANNOTATIONS = (
    r"(.+ )?(labels?|clinical|survival|outcomes?|meta( ?data)?|annotations?|pheno(types?)?"
    r"|covariates|col ?data|obs|sample ?(info|sheet)|splits?)( .+)?"
)


def is_called(pattern: str, name: str) -> bool:
    """Whether the words of a name, such as "patient id" for patientID, are one of a pattern's."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return bool(re.fullmatch(pattern, " ".join(re.findall(r"[^\W\d_]+|\d+", spaced)).lower()))


def is_id_heading(name: str, position: int) -> bool:
    """pandas and R leave the heading of their row names empty."""
    if position == 0 and (name in ("", "#") or is_called(FEATURE, name)):
        return True
    return is_called(ID, name) and not is_called(LABEL, name)


def is_annotation_table(name: str) -> bool:
    """Such as orl_labels or data_clinical, but not no_labels or features_with_labels."""
    has_more = is_called(r"(.+ )?(no|with|without|and|features) .+", name)
    return is_called(f"{ANNOTATIONS}|{LABEL}", name) and name.lower() != "y" and not has_more


def suffix_of(path: Path) -> str:
    """.csv for both a.CSV and a.csv.gz."""
    return _uncompressed(path).suffix.lower()


def stem_of(path: Path) -> str:
    return _uncompressed(path).stem


def natural_order(name: str | Path) -> list[str | int]:
    """A sort key that puts view2 before view10."""
    parts = re.split(r"([0-9]+)", str(name))
    return [int(part) if odd % 2 else part.casefold() for odd, part in enumerate(parts)]


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path
