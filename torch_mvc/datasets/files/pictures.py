"""A folder of images, with a subfolder for each class or without classes."""

from pathlib import Path

import numpy as np

from torch_mvc.datasets.files.options import Options
from torch_mvc.datasets.files.variable import Variable, unused
from torch_mvc.datasets.images import IMAGE_VIEW_NAMES, SIDE, image_views
from torch_mvc.errors import InputError

IMAGE_SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


def read_pictures(folder: Path, files: list[Path], options: Options) -> list[Variable]:
    paths = [file.relative_to(folder) for file in files]
    ignored = {path.parts[0] for path in paths if options.names("ignore", path.parts[:1])}
    variables = [unused(name, folder / name) for name in sorted(ignored)]
    if not (paths := [path for path in paths if path.parts[0] not in ignored]):
        return variables
    ids = [path.as_posix() for path in paths]
    views = image_views(np.stack([_grey_levels(folder / path) for path in paths]))
    for name, view in zip(IMAGE_VIEW_NAMES, views, strict=True):
        variables.append(Variable(name, view, folder, "view", "images", "yes", ids))
    classes = np.array([path.parent.name for path in paths])
    if all(classes) and len(set(classes)) > 1:
        variables.append(Variable("subfolder", classes, folder, "annotation", "images", "yes", ids))
    return variables


def _grey_levels(file: Path) -> np.ndarray:
    from PIL import Image, ImageOps

    try:
        with Image.open(file) as image:
            upright = ImageOps.exif_transpose(image)
            deep = upright.mode.startswith(("I", "F"))  # more than 8 bits, which "L" would clip
            grey = (upright if deep else upright.convert("L")).convert("F")
            return np.asarray(grey.resize((SIDE, SIDE), Image.Resampling.BILINEAR))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"Cannot read the image {file}: {error}") from error
