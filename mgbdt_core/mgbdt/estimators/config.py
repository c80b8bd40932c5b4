"""`from_config`: an unfitted estimator from a file or a dict."""

import inspect
import json
import os
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import yaml
from pydantic import Field, NonNegativeFloat

from mgbdt.errors import SpecError
from mgbdt.estimators.tabular import TableEstimator
from mgbdt.registry.manager import suggest
from mgbdt.specs import Spec
from mgbdt.storage.saveable import model_kinds


class PlainParams(Spec):
    """How a file spells the parameters that, in Python, may also be objects."""

    categorical: list[str | int] | str | None = None
    class_weight: dict[str | int | float | bool, NonNegativeFloat] | Literal["balanced"] | None = (
        None
    )
    cv: Annotated[int, Field(ge=2)] | list[Any] | None = None
    exposure: str | int | None = None
    query: str | int | None = None
    random_state: int | None = None
    subject: str | int | None = None
    time: str | int | None = None


def from_config(config: str | os.PathLike[str] | Mapping[str, Any]) -> Any:
    """Make an unfitted estimator from a config, and check its parameters.

    Parameters
    ----------
    config : path or dict
        A TOML, JSON or YAML file, or its contents. `estimator` names the kind of estimator, and
        every other key is one of its parameters.

    Examples
    --------
    >>> import mgbdt
    >>> mgbdt.from_config({"estimator": "regressor", "preset": "fast"})
    MGBDTRegressor(preset='fast')
    """
    params = dict(config) if isinstance(config, Mapping) else read_config(Path(config))
    params.pop("$schema", None)  # For editors.
    kinds = estimator_kinds()
    kind = params.pop("estimator", None)
    if not isinstance(kind, str) or kind not in kinds:
        problem = "The config needs an 'estimator'." if kind is None else f"No estimator {kind!r}."
        raise SpecError(problem + suggest(str(kind), sorted(kinds)))
    known = list(inspect.signature(kinds[kind]).parameters)
    for name in params:
        if name not in known:
            raise SpecError(f"Unknown setting {name!r}.{suggest(str(name), known)}")
    if isinstance(params.get("ensemble"), Mapping):
        params["ensemble"] = from_config(params["ensemble"])
    plain = {
        name: value
        for name, value in params.items()
        if name in PlainParams.model_fields and isinstance(value, str | int | float | list | dict)
    }
    checked = dict(kinds[kind](**params).check_params()) | {
        name: value for name, value in PlainParams.parse(plain) if name in plain
    }
    for name in params.keys() & checked.keys():
        _refuse_flags_as_numbers(params[name], checked[name], name)
        if name in plain or isinstance(checked[name], int | float):
            params[name] = checked[name]  # A quoted "2" becomes 2.
    return kinds[kind](**params)


def estimator_kinds() -> dict[str, Any]:
    """The estimators that a config can name."""
    return {name: kind for name, kind in model_kinds().items() if issubclass(kind, TableEstimator)}


def read_config(path: Path) -> dict[str, Any]:
    parse = _PARSERS.get(path.suffix.lower())
    if parse is None:
        raise SpecError(f"Can't read {path}: a config's name ends in {', '.join(_PARSERS)}.")
    try:
        settings = parse(path.read_bytes())
    except (UnicodeError, yaml.reader.ReaderError) as error:
        cause = " ".join(str(error).split())
        raise SpecError(f"Can't read {path}: save it as UTF-8 text ({cause}).") from None
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        cause = " ".join(str(error).replace('in "<byte string>",', "at").split())
        raise SpecError(f"Can't read {path}: {cause}") from None
    if settings in (None, {}):
        raise SpecError(f"Can't read {path}: it has no settings.")
    if not isinstance(settings, dict):
        raise SpecError(f"Can't read {path}: a config is a table of settings.")
    return settings


def _refuse_flags_as_numbers(given: Any, parsed: Any, place: str) -> None:
    """pydantic would take `max_depth = true` for a depth of 1."""
    if isinstance(given, bool) and type(parsed) in (int, float, tuple):
        raise SpecError(f"{place} takes a number, not {str(given).lower()}.")
    if isinstance(given, Mapping) and isinstance(parsed, Spec | dict):
        for key, value in given.items():
            _refuse_flags_as_numbers(value, dict(parsed).get(key), f"{place}.{key}")
    elif isinstance(given, list) and isinstance(parsed, list | tuple):
        for at, (value, own) in enumerate(zip(given, parsed, strict=False)):
            _refuse_flags_as_numbers(value, own, f"{place}.{at}")


def _refuse_repeats(keys: Iterable[str]) -> None:
    seen = set()
    for key in keys:
        if key in seen:
            raise ValueError(f"{key!r} is set twice.")
        seen.add(key)


def _json_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    _refuse_repeats(key for key, _ in pairs)
    return dict(pairs)


class _Loader(yaml.SafeLoader):
    """YAML 1.2's scalars. In 1.1, `no` is false, `010` is 8, `1:30` is 90 and `1e-3` is text."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        _refuse_repeats(key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode))
        return node


for _tag, _pattern in {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "[-+]?(0|[1-9][0-9]*)",
    "float": r"[-+]?(([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)",
    "merge": "<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)

_PARSERS: dict[str, Callable[[bytes], Any]] = {
    ".toml": lambda data: tomllib.loads(data.decode("utf-8-sig")),
    ".json": lambda data: json.loads(data, object_pairs_hook=_json_object),
    ".yaml": lambda data: yaml.load(data, _Loader),
    ".yml": lambda data: yaml.load(data, _Loader),
}
