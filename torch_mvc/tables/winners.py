"""Choices that take the true labels: the best single view, and the best point of a grid."""

from torch_mvc.tables.cells import Cell, Key


def with_best_views(cells: dict[Key, Cell]) -> dict[Key, Cell]:
    """Of runs on single views, keep the one with the best ACC. A lone one is no choice."""
    groups: dict[Key, list[Key]] = {}
    for key in cells:
        settings = dict(key.settings)
        if settings.get("method.view", "").isdecimal():
            settings["method.view"] = "best*"
        groups.setdefault(key._replace(settings=tuple(settings.items())), []).append(key)
    compared = {group.label for group, keys in groups.items() if len(keys) > 1}
    return {
        group if group.label in compared else keys[0]: cells[_best(keys, cells)]
        for group, keys in groups.items()
    }


def grid_winners(cells: dict[Key, Cell]) -> dict[Key, Key]:
    """For each search, named by what it does not vary, its point with the best ACC."""
    groups: dict[Key, list[Key]] = {}
    for key in cells:
        if key.searched:
            groups.setdefault(key.without(*key.searched), []).append(key)
    return {search: _best(keys, cells) for search, keys in groups.items()}


def _best(keys: list[Key], cells: dict[Key, Cell]) -> Key:
    return max(keys, key=lambda key: cells[key].mean("acc") if cells[key].runs else -1)
