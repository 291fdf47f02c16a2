"""What an estimator keeps between calls: its parameters and its declared state.

Public results are the attributes that end in an underscore. Private state is declared by fields
with `init=False`. Their names, and the fields of the records in them, are the saved format, so a
change to one needs a step in `migration`.
"""

import inspect
from dataclasses import MISSING, Field, dataclass, field, fields, is_dataclass
from typing import Any, TypeVar, dataclass_transform, get_args, get_origin

import torch

from torch_mvc.methods.base.inputs import as_dtype
from torch_mvc.methods.base.migration import added_since, from_format_1

Method = TypeVar("Method", bound=type[Any])


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
def estimator[Method: type[Any]](cls: Method) -> Method:
    """Read a class's fields as `dataclass` does, and write the constructor that stores them.

    The class itself must not be a dataclass, which Hydra and pandas would take apart. So the fields
    go to a dataclass beside it, which inherits those of the class's parent.
    """
    annotations = inspect.get_annotations(cls)
    defaults = {name: vars(cls)[name] for name in annotations if name in vars(cls)}
    parent = getattr(cls, "_declaration", object)
    declaration = type(cls.__name__, (parent,), defaults | {"__annotations__": annotations})
    cls._declaration = dataclass(declaration, kw_only=True)
    for name, value in defaults.items():
        if isinstance(value, Field):
            delattr(cls, name)
            if value.default is not MISSING:
                setattr(cls, name, value.default)
    if not inspect.isabstract(cls):
        cls.__init__ = cls._declaration.__init__
    return cls


def declared_state(model: Any) -> dict[str, Any]:
    """The name and type of each declared attribute."""
    return {each.name: each.type for each in fields(model._declaration) if not each.init}


def parameters_of(model: Any) -> dict[str, Any]:
    """Like `get_params`, but also for a subclass whose constructor passes on `**kwargs`."""
    inherited = [each.name for each in fields(model._declaration) if each.init]
    names = [*inspect.signature(type(model)).parameters, *inherited]
    return {name: vars(model)[name] for name in names if name in vars(model)}


def saved_state(model: Any) -> dict[str, Any]:
    """What a model file holds beside the parameters. A user's subclass need declare nothing."""
    declared, parameters = declared_state(model), parameters_of(model)
    is_ours = type(model).__module__.startswith("torch_mvc.")
    return {
        name: _plain(value) if name in declared else value
        for name, value in vars(model).items()
        if name not in parameters and (name in declared or name[0] != "_" or not is_ours)
    }


def restore(model: Any, attributes: dict[str, Any]) -> None:
    """Fill an empty `model` with the attributes from a file or a pickle of any release."""
    declared, is_fitted = declared_state(model), "_numbers" in attributes
    if is_fitted and "_fit_parameters" not in attributes:
        attributes = from_format_1(attributes, declared)
    if is_fitted:
        attributes = added_since(attributes) | attributes
    vars(model).update({name: _build(declared.get(name), v) for name, v in attributes.items()})

    # A parameter may be newer than the saved model.
    added = {
        name: model._old_defaults.get(name, parameter.default)
        for name, parameter in inspect.signature(type(model)).parameters.items()
        if name not in attributes and parameter.default is not parameter.empty
    }
    vars(model).update(added)
    if is_fitted:
        model._fit_parameters = added | attributes.get("_fit_parameters", parameters_of(model))


def _field_types(kind: Any) -> dict[str, Any]:
    """The fields of a record, which is a dataclass or a named tuple. Other types have none."""
    is_record = is_dataclass(kind) or hasattr(kind, "_fields")
    return inspect.get_annotations(kind) if is_record else {}


def _plain(value: Any) -> Any:
    """Turn records into dictionaries, so that a file names no class but the estimator's."""
    if names := _field_types(type(value)):
        return {name: _plain(getattr(value, name)) for name in names}
    return [_plain(each) for each in value] if isinstance(value, list) else value


def _build(kind: Any, value: Any) -> Any:
    """Undo `_plain`, given the declared type."""
    if isinstance(value, dict) and (types := _field_types(kind)):
        return kind(**{name: _build(types[name], each) for name, each in value.items()})
    if isinstance(value, list) and get_origin(kind) is list:
        return [_build(get_args(kind)[0], each) for each in value]
    return as_dtype(value) if kind is torch.dtype else value
