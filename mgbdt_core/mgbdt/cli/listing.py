"""The commands that describe what is installed."""

import inspect
import json
from argparse import Namespace
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model
from pydantic.json_schema import models_json_schema

from mgbdt.estimators.config import PlainParams, estimator_kinds
from mgbdt.registry import registry
from mgbdt.specs import ComponentSpec
from mgbdt.specs.descriptions import descriptions


def plugins(_: Namespace) -> None:
    loaded = registry()
    for family, known in loaded.classes.items():
        print(f"{family}:")
        for kind, claimants in sorted(known.items()):
            for each in claimants:
                note = "" if len(claimants) == 1 else "  (unusable: two plugins have this name)"
                if not each.is_available():
                    note += (
                        f"  (unavailable: needs {each.requirement or each.library or 'hardware'})"
                    )
                print(f"  {kind:<32}{each.__module__}{note}")
    if loaded.broken:
        print("failed to load:")
    for name, why in loaded.broken.items():
        print(f"  {name:<32}{' '.join(why.split())}")


def schema(_: Namespace) -> None:
    print(json.dumps(config_schema(), indent=2))


def config_schema() -> dict[str, Any]:
    """One alternative for each kind of estimator, and in each family one for each plugin."""
    configs = [_config_model(name, kind) for name, kind in estimator_kinds().items()]
    families = {
        family: {
            kind: found[0].spec_type
            for kind, found in sorted(registry().family(family.family).items())
            if len(found) == 1
        }
        for family in ComponentSpec.__subclasses__()
        if "family" in vars(family)
    }
    models = [*configs, *families, *(spec for own in families.values() for spec in own.values())]
    found, document = models_json_schema([(model, "validation") for model in models])
    references, definitions = {model: ref for (model, _), ref in found.items()}, document["$defs"]

    def name_of(model: type[BaseModel]) -> str:
        return str(references[model]["$ref"].rpartition("/")[2])

    for family, specs in families.items():
        definitions[name_of(family)] = {
            "description": f"The name of one of the {family.family}, or a table with a 'kind'.",
            "anyOf": [{"enum": list(specs)}, *(references[spec] for spec in specs.values())],
        }
        for spec in specs.values():
            definitions[name_of(spec)].setdefault("required", []).append("kind")
    for config in configs:
        _add_spellings(definitions[name_of(config)]["properties"])
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "mgbdt config",
        "oneOf": [references[config] for config in configs],
        "$defs": definitions,
    }


def _config_model(name: str, kind: Any) -> type[BaseModel]:
    """An estimator's parameters, with the types that it checks them against."""
    checked = PlainParams.model_fields | type(kind().check_params()).model_fields
    fields: dict[str, Any] = {
        "estimator": (Literal[name], Field(description="The kind of estimator.")),
        "editor_schema": (str, Field("", alias="$schema", description="This schema's address.")),
    }
    described = descriptions(kind)
    for key, parameter in inspect.signature(kind).parameters.items():
        annotation = checked[key].rebuild_annotation() if key in checked else Any
        if parameter.default is None:
            annotation |= None
        fields[key] = (annotation, Field(parameter.default, description=described.get(key)))
    return create_model(name, __config__=ConfigDict(extra="forbid"), **fields)


def _add_spellings(properties: dict[str, Any]) -> None:
    """What the estimators accept beyond their settings' types, or check by other means."""
    if "preset" in properties:
        properties["hidden"]["anyOf"].append({"type": "integer", "minimum": 1})
    if "ensemble" in properties:
        properties["solver"]["anyOf"].append({"const": "auto"})
        properties["ensemble"]["anyOf"] = [{"$ref": "#"}, {"type": "null"}]
