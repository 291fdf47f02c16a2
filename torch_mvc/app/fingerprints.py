"""Digests of a dataset's content and of a method's source, which tell when a result is stale."""

import ast
import hashlib
import importlib
import importlib.util
import inspect
import sys
import sysconfig
import uuid
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
import scipy.sparse

from torch_mvc.datasets import Dataset

PACKAGE = Path(__file__).resolve().parents[1]
INSTALLED = [Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "purelib", "platlib")]
_reloaded: dict[str, str] = {}  # for a method's module, the digest of the source that is running


def data_digest(data: Dataset) -> str:
    digest = hashlib.sha256()
    for part in (*data.views, data.labels):
        for array in _arrays(part):
            digest.update(f"{array.dtype}{array.shape}".encode())
            digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]


def source_digest(kind: type) -> str:
    """Of this package, of the class's file, and of the user's own files that it imports."""
    if kind.__module__.partition(".")[0] == PACKAGE.name:
        return _package_digest()
    module = sys.modules[kind.__module__]
    if not getattr(module, "__file__", None) or module.__name__ == "__main__":
        try:
            return _digest([inspect.getsource(module).encode(), _package_digest().encode()])
        except (OSError, TypeError):  # typed into a notebook, so any run may have other code
            return uuid.uuid4().hex[:16]
    library = sys.modules[module.__name__.partition(".")[0]]
    version = f"{getattr(library, '__version__', '')} {_package_digest()}"
    return _digest(
        [version.encode(), *(path.read_bytes() for path in _files(module.__name__).values())]
    )


def reload_if_edited(kind: type) -> None:
    """Python would go on running the old code, whose scores would be filed under the new."""
    name = kind.__module__
    if name == "__main__" or name.partition(".")[0] == PACKAGE.name:
        return
    files = {module: path for module, path in _files(name).items() if not _is_installed(path)}
    started, digest = psutil.Process().create_time(), source_digest(kind)
    is_edited = any(path.stat().st_mtime >= started for path in files.values())
    if is_edited and _reloaded.get(name) != digest:
        for module, path in reversed(files.items()):  # each after what it imports
            # Python trusts its cached code after an edit of the same size within one second.
            Path(importlib.util.cache_from_source(str(path))).unlink(missing_ok=True)
            if module in sys.modules:
                importlib.reload(sys.modules[module])
        _reloaded[name] = digest


def _arrays(part: Any) -> list[np.ndarray]:
    if part is None:
        return []
    if scipy.sparse.issparse(part):
        rows = part.tocsr()
        return [np.array(rows.shape), rows.indptr, rows.indices, rows.data]
    if isinstance(part, pd.DataFrame):
        return [pd.util.hash_pandas_object(part, index=False).to_numpy()]
    return [np.asarray(part)]


def _files(name: str) -> dict[str, Path]:
    """A module's file, and then those outside the installed libraries that it leads to."""
    finished: dict[str, Path] = {}
    seen = {name}

    def visit(module: str, path: Path) -> None:
        for other in [] if _is_installed(path) else _imports(module, path):
            if other not in seen and other.partition(".")[0] != PACKAGE.name:
                seen.add(other)
                if (found := _find(other)) and not _is_installed(found):
                    visit(other, found)
        finished[module] = path

    if own := _find(name):
        visit(name, own)
    return dict(reversed(finished.items()))


def _imports(module: str, path: Path) -> list[str]:
    """Every name that may be a module, from imports within functions too."""
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    names = []
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names += [each.name for each in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names += [base, *(f"{base}.{each.name}" for each in node.names)]
    return names


def _find(module: str) -> Path | None:
    try:
        spec = importlib.util.find_spec(module)
    except (ImportError, ValueError):  # it is a function or class, or is not installed
        return None
    is_source = spec and spec.origin and spec.origin.endswith(".py")
    return Path(str(spec.origin)).resolve() if spec and is_source else None


def _is_installed(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in INSTALLED)


@cache
def _package_digest() -> str:
    """Of the parts that decide a fit."""
    folders = (PACKAGE / name for name in ("baselines", "methods", "ops"))
    paths = [
        *(PACKAGE / "app" / name for name in ("conditions.py", "method.py", "trial.py")),
        *(p for f in folders for p in sorted(f.rglob("*.py"))),
    ]
    return _digest([path.read_bytes() for path in paths])


def _digest(parts: list[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]
