"""From paths to the variables in their files."""

import pkgutil
from dataclasses import dataclass, field
from pathlib import Path

from torch_mvc.datasets.files.names import natural_order, stem_of, suffix_of
from torch_mvc.datasets.files.options import Choice, Options
from torch_mvc.datasets.files.pictures import IMAGE_SUFFIXES, read_pictures
from torch_mvc.datasets.files.ten_x import companions
from torch_mvc.datasets.files.variable import Variable, unused
from torch_mvc.errors import InputError

NOT_DATA = ("readme", "license", "licence", "changelog", "requirements", "thumbs")
# Each reader is imported on first use, as its library is slow to import or may be absent.
READERS = {
    ".mat": "arrays:read_matlab",
    ".npz": "arrays:read_npz",
    ".npy": "arrays:read_npy",
    ".mtx": "arrays:read_matrix_market",
    ".csv": "text:read_text",
    ".tsv": "text:read_text",
    ".txt": "text:read_text",
    ".xlsx": "frames:read_workbook",
    ".parquet": "frames:read_parquet",
    ".h5ad": "annotated:read_anndata",
    ".h5mu": "annotated:read_mudata",
    ".h5": "ten_x:read_hdf5",
    ".safetensors": "tensors:read_safetensors",
    ".pt": "tensors:read_torch",
    ".pth": "tensors:read_torch",
}
EXTRAS = {
    ".xlsx": "excel",
    ".parquet": "parquet",
    ".h5ad": "single-cell",
    ".h5mu": "single-cell",
    ".safetensors": "safetensors",
}


@dataclass
class Files:
    data: list[Path] = field(default_factory=list)
    images: dict[Path, list[Path]] = field(default_factory=dict)  # by folder
    others: list[Path] = field(default_factory=list)  # what the folders have besides

    @property
    def inputs(self) -> list[Path]:
        """Every file that reading may open."""
        beside = [each for file in self.data for each in companions(file)]
        return [*self.data, *beside, *(each for found in self.images.values() for each in found)]


def list_files(paths: list[Path], labels: Choice) -> Files:
    """labels: the option, which may name one more file."""
    files = Files()
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        if path.is_dir():
            _add_folder(files, path)
        elif suffix_of(path) in READERS:
            files.data.append(path)
        else:
            raise InputError(f"{path} is not a folder, nor of the types {', '.join(READERS)}.")
    if isinstance(labels, str) and suffix_of(Path(labels)) in READERS:
        is_listed = any(labels in (file.name, str(file)) for file in files.data)
        files.data += [] if is_listed else list_files([Path(labels)], None).data
    beside = {each for file in files.data for each in companions(file)}
    files.data = [file for file in files.data if file not in beside]
    return files


def read_files(files: Files, options: Options) -> list[Variable]:
    variables = []
    for folder, images in files.images.items():
        variables += read_pictures(folder, images, options)
    for file in files.data:
        is_ignored = options.names("ignore", (stem_of(file), file.name, str(file)))
        variables += [unused(file.name, file)] if is_ignored else _read_file(file, options)
    return variables + [unused(each.name, each) for each in files.others]


def _add_folder(files: Files, folder: Path) -> None:
    def listed(pattern: str) -> list[Path]:
        found = sorted(
            (each.relative_to(folder) for each in folder.glob(pattern)), key=natural_order
        )
        hidden = (".", "__", "~$")
        return [each for each in found if not any(part.startswith(hidden) for part in each.parts)]

    entries = [folder / each for each in listed("*")]
    data = [each for each in entries if suffix_of(each) in READERS and each.is_file()]
    data = [each for each in data if not each.name.lower().startswith(NOT_DATA)]
    images = [each for each in listed("**/*") if each.suffix.lower() in IMAGE_SUFFIXES]
    used = set(data)
    if len(images) > len(data):  # and not just a plot or two beside the data
        files.images[folder] = [folder / each for each in images]
        used |= {folder / each.parts[0] for each in images}
    if not used:
        raise InputError(f"{folder} has no images, and no file of the types {', '.join(READERS)}.")
    files.data += data
    files.others += [each for each in entries if each not in used]


def _read_file(path: Path, options: Options) -> list[Variable]:
    suffix = suffix_of(path)
    try:
        reader = pkgutil.resolve_name(f"{__package__}.{READERS[suffix]}")
        return reader(path, options) or [unused(path.name, path)]
    except (InputError, MemoryError):
        raise
    except UnicodeError as error:
        advice = ", or give its encoding, as in encoding=cp1252 or encoding=utf-16"
        raise InputError(
            f"{path} is not {options.encoding.removesuffix('-sig')} text. "
            f"Save it as UTF-8{advice if options.encoding == 'utf-8-sig' else ''}."
        ) from error
    except Exception as error:  # libraries fail on a damaged file in many ways
        cause = f"It may be damaged, or of another format: {' '.join(str(error).split())}"
        if isinstance(error, ImportError) and suffix in EXTRAS:
            cause = f'Install its library with: pip install "torch-mvc[{EXTRAS[suffix]}]"'
        raise InputError(f"Cannot read {path}. {cause}") from error
