"""`from_config`: an unfitted estimator from a file or a dict."""

import inspect
import json
import os
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import yaml

from mgbdt.errors import SpecError
from mgbdt.registry.manager import suggest
from mgbdt.storage.saveable import model_kinds

_PARSERS: dict[str, Callable[[str], Any]] = {
    ".toml": tomllib.loads,
    ".json": json.loads,
    ".yaml": yaml.safe_load,
    ".yml": yaml.safe_load,
}


def from_config(config: str | os.PathLike[str] | Mapping[str, Any]) -> Any:
    """`estimator` names the kind of estimator, and every other key is one of its parameters."""
    params = dict(config) if isinstance(config, Mapping) else read_config(Path(config))
    kinds = estimator_kinds()
    kind = params.pop("estimator", None)
    if not isinstance(kind, str) or kind not in kinds:
        problem = "The config needs an 'estimator'." if kind is None else f"No estimator {kind!r}."
        raise SpecError(problem + suggest(str(kind), sorted(kinds)))
    known = list(inspect.signature(kinds[kind]).parameters)
    for name in params:
        if name not in known:
            raise SpecError(f"Unknown setting {name!r}.{suggest(str(name), known)}")
    estimator = kinds[kind](**params)
    estimator.check_params()
    return estimator


def estimator_kinds() -> dict[str, Any]:
    return {name: kind for name, kind in model_kinds().items() if hasattr(kind, "check_params")}


def read_config(path: Path) -> dict[str, Any]:
    parse = _PARSERS.get(path.suffix.lower())
    if parse is None:
        raise SpecError(f"Can't read {path}: a config's name ends in {', '.join(_PARSERS)}.")
    try:
        settings = parse(path.read_text(encoding="utf-8-sig"))
    except (ValueError, yaml.YAMLError) as error:
        raise SpecError(f"Can't read {path}: {' '.join(str(error).split())}") from None
    if not isinstance(settings, dict):
        raise SpecError(f"Can't read {path}: a config is a table of settings.")
    return settings
