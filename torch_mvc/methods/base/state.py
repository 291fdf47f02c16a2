"""What an estimator keeps between calls: its parameters and its declared state.

Public results are the attributes that end in an underscore. Private state is declared by dataclass
fields with `init=False`. Their names, and the fields of the records in them, are the saved format,
so a change to one needs a step in `migration`. Records are stored as plain dictionaries, so that no
file or pickle depends on where a record's class is defined.
"""

import inspect
from dataclasses import fields, is_dataclass
from typing import Any, get_args, get_origin

import torch

from torch_mvc.errors import InputError
from torch_mvc.methods.base.inputs import as_dtype
from torch_mvc.methods.base.migration import from_format_1

FORMAT_VERSION = 2


def check_version(version: int, source: object) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{source} has format version {version}, but this release reads up to "
            f"{FORMAT_VERSION}. Upgrade torch_mvc."
        )


def parameters_of(model: Any) -> dict[str, Any]:
    """Like `get_params`, but also for a subclass whose constructor passes on `**kwargs`."""
    names = [*inspect.signature(type(model)).parameters, *(f.name for f in fields(model) if f.init)]
    return {name: vars(model)[name] for name in names if name in vars(model)}


def declared_state(method: Any) -> dict[str, Any]:
    """The name and type of each declared attribute."""
    return {each.name: each.type for each in fields(method) if not each.init}


def plain_attributes(model: Any) -> dict[str, Any]:
    """All attributes, with the records in the declared ones turned into dictionaries."""
    declared = declared_state(model)
    return {name: _plain(v) if name in declared else v for name, v in vars(model).items()}


def saved_state(model: Any) -> dict[str, Any]:
    """What a model file holds beside the parameters. A user's subclass need declare nothing."""
    declared, parameters = declared_state(model), parameters_of(model)
    is_ours = type(model).__module__.startswith("torch_mvc.")
    return {
        name: value
        for name, value in plain_attributes(model).items()
        if name not in parameters and (name in declared or name[0] != "_" or not is_ours)
    }


def restore(model: Any, attributes: dict[str, Any], version: int) -> None:
    """Fill an empty `model` from `plain_attributes` of any release, from a file or a pickle."""
    check_version(version, "The model")
    declared = declared_state(model)
    if version == 1:
        attributes = from_format_1(attributes, declared)
    vars(model).update({name: _build(declared.get(name), v) for name, v in attributes.items()})

    # A parameter may be newer than the saved model.
    for name, parameter in inspect.signature(type(model)).parameters.items():
        if name not in attributes and parameter.default is not parameter.empty:
            setattr(model, name, model._old_defaults.get(name, parameter.default))
    if "_numbers" in attributes:
        model._fit_parameters = parameters_of(model) | attributes.get("_fit_parameters", {})


def _field_types(kind: Any) -> dict[str, Any]:
    """The fields of a record, which is a dataclass or a named tuple. Other types have none."""
    is_record = is_dataclass(kind) or hasattr(kind, "_fields")
    return inspect.get_annotations(kind) if is_record else {}


def _plain(value: Any) -> Any:
    if names := _field_types(type(value)):
        return {name: _plain(getattr(value, name)) for name in names}
    return [_plain(each) for each in value] if isinstance(value, list) else value


def _build(kind: Any, value: Any) -> Any:
    """Undo `_plain`, given the declared type."""
    if types := _field_types(kind):
        return kind(**{name: _build(types[name], each) for name, each in value.items()})
    if get_origin(kind) is list:
        return [_build(get_args(kind)[0], each) for each in value]
    return as_dtype(value) if kind is torch.dtype else value
