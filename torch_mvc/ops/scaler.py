"""The fitted scaler, which treats new samples exactly as it treated those of the fit."""

from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from torch_mvc.errors import InputError
from torch_mvc.ops.blocks import by_blocks
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaling import (
    column_counts,
    filled_part,
    log_lengths,
    map_entries,
    row_totals,
    scale_columns,
    scale_rows,
    shift_rows,
    squared_lengths,
    total_variance,
    unit_rows,
)
from torch_mvc.ops.sparse import for_products, take_columns

MIN_VARIANCE = 0.01  # unit rows with less total variance differ too little to be told apart


class Recipe(NamedTuple):
    """How one view is scaled. Pickles of format 1 rely on the order of the fields."""

    description: str = ""
    sparse: bool = False  # zeros stay zeros, so a sparse view can stay sparse
    root: bool = False  # take square roots, so that a few large counts do not decide every distance
    fences: Tensor | None = None  # (2, features), bounds that keep a stray 9999 from dominating
    centre: Tensor | None = None  # subtracted from every row
    columns: Tensor | None = None  # a factor for each column
    unit: bool = False  # scale each row to length 1
    mean: Tensor | None = None  # subtracted after that
    scale: float = 1  # a last factor, which is 0 for a constant view
    offset: Tensor | None = None  # see `_remove_offset`
    depth: float | None = None  # first of all, scale each row to this total
    log_unit: float | None = None  # take log(1 + x / log_unit), in place of the root
    ratios: bool = False  # then subtract each row's mean, which gives centred log-ratios
    kept: Tensor | None = None  # then drop all columns but these
    axes: Tensor | None = None  # (features, components), to project on last of all
    origin: Tensor | None = None  # (components,), subtracted from the rows that are not zeros

    @property
    def is_measured(self) -> bool:
        """Whether the view is dense, and each of its features has bounds and a unit of its own."""
        return self.fences is not None

    def after(self, factors: Tensor) -> "Recipe":
        """The recipe that first multiplies the columns by positive `factors`, and then is this."""
        fences, centre = (None if x is None else x / factors for x in (self.fences, self.centre))
        columns = factors if self.columns is None else factors * self.columns
        return self._replace(fences=fences, centre=centre, columns=columns)

    def apply(self, view: Tensor, present: Tensor, dtype: torch.dtype) -> Tensor:
        """The scaled view, in which samples that are not `present` are rows of zeros."""
        return by_blocks(partial(self._apply, dtype=dtype), view, present)

    def _apply(self, view: Tensor, present: Tensor, dtype: torch.dtype) -> Tensor:
        if not self.sparse:
            view = view.to_dense()
        if self.depth is not None:
            view = scale_rows(view, (self.depth / row_totals(view)).nan_to_num(posinf=0))
        if self.root:
            view = map_entries(lambda x: x.abs().sqrt_().copysign_(x), view)
        if (log_unit := self.log_unit) is not None:
            view = map_entries(lambda x: (x.abs() / log_unit).log1p_().copysign_(x), view)
        if self.ratios:
            view = view - view.mean(1, keepdim=True)
        if self.kept is not None:
            view = take_columns(view, self.kept)
        if self.fences is not None:
            view = view.clamp(*self.fences.to(view))
        if self.centre is not None:
            view = view - self.centre
        if self.columns is not None:
            view = scale_columns(view, self.columns)
        if self.offset is not None:
            view = _remove_offset(view, present, self.offset)
        if self.unit:
            view = unit_rows(view, dtype)
        if self.mean is not None:
            view = view - self.mean
        if not self.sparse:
            view = view * (self.scale * present[:, None].to(view))
        elif self.scale != 1:
            view = view * self.scale
        return self.project(view).to(dtype)

    def project(self, scaled: Tensor) -> Tensor:
        """The last step of `apply`."""
        if self.axes is None or self.origin is None:
            return scaled
        scores = for_products(scaled.to(self.axes.dtype)) @ self.axes - self.origin
        return scores * (squared_lengths(scaled) > 0)[:, None]


class Scaler(NamedTuple):
    recipes: list[Recipe]  # one for each view
    dtype: torch.dtype
    sized_share: float = 0  # the share of the variance in views whose rows keep their size

    def __call__(self, samples: Samples) -> Samples:
        pairs = zip(self.recipes, samples.each_view(), strict=True)
        return Samples([recipe.apply(*view, self.dtype) for recipe, view in pairs], samples.present)


def check_not_empty(views: list[Tensor]) -> None:
    if not any(squared_lengths(view).any() for view in views):
        raise InputError("Every view is all zeros, so there is nothing to cluster.")


def unit_recipe(view: Tensor, present: Tensor, dtype: torch.dtype) -> tuple[Recipe, Tensor]:
    """Unit rows, after an offset is removed where the rows would otherwise lose what they say."""
    recipe = Recipe(sparse=True, unit=True)
    if view.shape[1] == 1:
        # Centre a one-feature view and append a constant; unit length would keep only its sign.
        feature = view.to_dense()[present].double()
        median = feature.median()
        offset = torch.stack([median, -(feature - median).abs().mean()])
    else:
        scaled = recipe.apply(view, present, dtype)
        if total_variance(scaled) >= MIN_VARIANCE or not squared_lengths(scaled).any():
            return recipe, scaled
        # Readings such as 1013 ± 5 all point the same way, and would become one sample.
        filled, rows = filled_part(view)
        offset = rows.new_zeros(view.shape[1]).index_put_((filled,), rows.mean(0))
        if (rows == rows[0]).all() and column_counts(view).sum() == rows.count_nonzero():
            return recipe, scaled  # a constant view
    recipe = recipe._replace(offset=offset)
    return recipe, recipe.apply(view, present, dtype)


def _remove_offset(view: Tensor, present: Tensor, offset: Tensor) -> Tensor:
    """Subtract `offset` from the rows that are not all zeros. One feature first gets a second."""
    if view.shape[1] == 1:
        return (pad(view.to_dense().double(), (0, 1)) - offset) * present[:, None]
    return shift_rows(view, log_lengths(view).isfinite(), offset)
