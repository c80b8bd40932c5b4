"""What all specs share: strict parsing, clear errors, and look-up of plugins by name."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    GetJsonSchemaHandler,
    ValidationError,
    ValidationInfo,
    model_serializer,
    model_validator,
)

from mgbdt.errors import PluginError, SpecError
from mgbdt.registry.manager import find, registry, suggest
from mgbdt.specs.descriptions import descriptions


class Spec(BaseModel):
    """Frozen, checked settings. The string under a field is its description."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True, defer_build=True
    )

    @classmethod
    def parse(cls, value: object, saved: bool = False, trains: bool = True) -> Self:
        """Make a spec from a dict, a registered name or a spec.

        `saved` marks a model file's. Unless it `trains`, its backends are not looked up.
        """
        try:
            return cls.model_validate(value, context={"saved": saved, "trains": trains})
        except ValidationError as error:
            raise SpecError(_describe(error)) from None

    def to_dict(self) -> dict[str, Any]:
        """JSON values that `parse` turns back into this spec."""
        return self.model_dump(mode="json")

    def replace(self, **changes: Any) -> Self:
        """A checked copy with some settings changed."""
        return self.parse({**dict(self), **changes})

    def walk(self) -> Iterator["Spec"]:
        """This spec and every spec inside it."""
        yield self
        for _, value in self:
            for item in value if isinstance(value, tuple) else (value,):
                if isinstance(item, Spec):
                    yield from item.walk()

    def rewrite(self, change: Callable[["Spec"], "Spec"]) -> Self:
        """Apply `change` to every spec inside this one, and then to this one."""

        def visit(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(visit, value))
            return value.rewrite(change) if isinstance(value, Spec) else value

        changed: Any = change(self.model_copy(update={key: visit(value) for key, value in self}))
        return changed  # type: ignore[no-any-return]

    @classmethod
    def __get_pydantic_json_schema__(cls, core: Any, handler: GetJsonSchemaHandler) -> Any:
        schema, described = handler(core), descriptions(cls)
        for name, field in handler.resolve_ref_schema(schema).get("properties", {}).items():
            if name in described:
                field.setdefault("description", described[name])
        return schema

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, value: Any) -> Any:
        if isinstance(value, Mapping) and cls.model_config["extra"] == "forbid":
            for key in value:
                if key not in cls.model_fields:
                    choices = suggest(str(key), list(cls.model_fields))
                    raise ValueError(f"Unknown setting {key!r}.{choices}")
        return value

    @model_serializer
    def _keep_subclass_fields(self) -> dict[str, Any]:
        # By default pydantic writes only the fields of the declared type, which is the family.
        return dict(self)


class ComponentSpec(Spec):
    """The spec of a plugin, which sets `kind: Literal["its_name"] = "its_name"`.

    A field whose type is a family, such as `BackendSpec`, also takes a registered name, or a dict
    with a `kind`.
    """

    family: ClassVar[str]
    kind: str
    """The name of the plugin."""

    @classmethod
    def registered_name(cls) -> str:
        """The name that this spec's plugin is registered under."""
        field = cls.model_fields["kind"]
        if field.is_required():
            raise TypeError(f"{cls.__name__} must give `kind` a default, which is its name")
        return str(field.default)

    @property
    def implementation(self) -> type[Any]:
        """The class that this spec selects."""
        return find(self.family, self.kind)

    def build(self, *args: Any) -> Any:
        """An instance of the class that this spec selects."""
        return self.implementation(self, *args)

    @classmethod
    def _spec_type(cls, kind: str, context: Mapping[str, bool]) -> type["ComponentSpec"]:
        if context.get("saved") and kind not in registry().family(cls.family):
            raise PluginError(
                f"This model needs {kind!r}, which is not among the installed {cls.family}. "
                f"Install the plugin that provides it.{registry().failures()}"
            )
        spec_type: type[ComponentSpec] = find(cls.family, kind).spec_type
        return spec_type

    @model_validator(mode="wrap")
    @classmethod
    def _select_by_kind(cls, value: Any, handler: Any, info: ValidationInfo) -> Any:
        is_family = "family" in vars(cls)
        if not is_family or isinstance(value, BaseModel):
            return handler(value)
        if isinstance(value, str):
            value = {"kind": value}
        if not isinstance(value, Mapping) or not isinstance(value.get("kind"), str):
            raise ValueError(f"Give the name of one of the {cls.family}, or a table with a 'kind'.")
        spec_type = cls._spec_type(value["kind"], info.context or {})
        return spec_type.model_validate(value, context=info.context)


def _describe(error: ValidationError) -> str:
    faults = error.errors()
    # A tuple that loses a bad item is then reported as too short, too.
    faults = [fault for fault in faults if fault["type"] != "too_short"] or faults
    lines = []
    for fault in faults:
        place = ".".join(map(str, fault["loc"]))
        message = fault["msg"].removeprefix("Value error, ")
        if fault["type"] not in ("value_error", "missing"):
            message += f", not {fault['input']!r}."
        lines.append(f"{place}: {message}" if place else message)
    return "Invalid spec. " + " ".join(lines)
