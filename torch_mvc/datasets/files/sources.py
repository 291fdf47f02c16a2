"""From paths to the variables in their files."""

from collections.abc import Callable
from pathlib import Path

from torch_mvc.datasets.files.arrays import read_matlab, read_matrix_market, read_npy, read_npz
from torch_mvc.datasets.files.names import natural_order
from torch_mvc.datasets.files.pictures import IMAGE_SUFFIXES, read_pictures
from torch_mvc.datasets.files.variable import TABLE_SUFFIXES, Options, Variable
from torch_mvc.errors import InputError

NOT_DATA = ("readme", "license", "licence", "changelog", "requirements", "thumbs")


def _read_table(path: Path, options: Options) -> list[Variable]:
    from torch_mvc.datasets.files.tables import read_table  # pandas is slow to import

    return read_table(path, options)


READERS: dict[str, Callable[[Path, Options], list[Variable]]] = {
    ".mat": read_matlab,
    ".npz": read_npz,
    ".npy": read_npy,
    ".mtx": read_matrix_market,
} | dict.fromkeys(TABLE_SUFFIXES, _read_table)


def read_path(path: Path, options: Options, unread: list[str]) -> list[Variable]:
    """Read a file or a folder. The names of what a folder has besides are added to `unread`."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if not path.is_dir():
        return _read_file(path, options)

    def listed(pattern: str) -> list[Path]:
        found = (each.relative_to(path) for each in path.glob(pattern))
        visible = (
            each
            for each in found
            if not any(part.startswith((".", "__", "~$")) for part in each.parts)
        )
        return [path / each for each in sorted(visible, key=natural_order)]

    entries = [
        each for each in listed("*") if each.is_dir() or not each.stem.lower().startswith(NOT_DATA)
    ]
    options.ignored.update(name for each in entries for name in (each.name, each.stem))
    entries = [each for each in entries if not {each.name, each.stem} & set(options.ignore)]
    files = [each for each in entries if each.suffix.lower() in READERS and each.is_file()]
    tops = set(entries)
    images = [
        each
        for each in listed("**/*")
        if each.suffix.lower() in IMAGE_SUFFIXES and path / each.relative_to(path).parts[0] in tops
    ]
    if len(images) <= len(files):  # a plot or two beside the data
        images = []
    if not files and not images:
        raise InputError(f"{path} has no images, and no file of the types {', '.join(READERS)}.")
    used = {*files, *(path / each.relative_to(path).parts[0] for each in images)}
    unread += [each.name for each in entries if each not in used]
    variables = read_pictures(path, images) if images else []
    for file in files:
        variables += (found := _read_file(file, options))
        unread += [] if found else [file.name]
    return variables


def _read_file(path: Path, options: Options) -> list[Variable]:
    if path.suffix.lower() not in READERS:
        raise InputError(f"{path} is not a folder, nor a file of the types {', '.join(READERS)}.")
    try:
        return READERS[path.suffix.lower()](path, options)
    except (InputError, MemoryError):
        raise
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {options.encoding.removesuffix('-sig')} text. Save it as UTF-8, or "
            "name its encoding, as in encoding=cp1252 or encoding=utf-16."
        ) from error
    except Exception as error:  # libraries fail on a damaged file in many ways
        cause = " ".join(str(error).split())
        raise InputError(
            f"Cannot read {path}. It may be damaged, or of another format: {cause}"
        ) from error
