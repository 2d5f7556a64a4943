"""The base of everything that users declare, and the types of its fields."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Self, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    PlainSerializer,
    PlainValidator,
    PrivateAttr,
    model_validator,
)
from pydantic.fields import FieldInfo

from reach_cli.config.values import Fields, Scalar, locate, typed
from reach_cli.core.errors import ReachError
from reach_cli.core.place import Place
from reach_cli.core.rate import Rate, parse_duration
from reach_cli.core.secrets import Deferred, Secret, expand

# People's own words, in which ${...} is only text.
_VERBATIM = {
    "description",
    "pattern",
    "say",
    "examples",
    "aliases",
    "excludes",
    "keywords",
    "out_of_scope",
}


class _Origin:
    """What was typed. It takes no part in equality: a moved line is not a change."""

    def __init__(self, value: Any = None) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Origin)


@dataclass(frozen=True, slots=True)
class UnsetVariable:
    """Stands in for a value whose variable is not set, and so fails that one field's check."""

    error: ReachError


@cache
def keys_of(kind: type[BaseModel]) -> Mapping[str, FieldInfo]:
    """A declaration's fields by the keys that are typed for them."""
    return {field.alias or name: field for name, field in kind.model_fields.items()}


def _keeps_variables(annotation: Any) -> bool:
    if annotation is Any or (isinstance(annotation, type) and issubclass(annotation, Deferred)):
        return True
    return any(_keeps_variables(part) for part in get_args(annotation))


class Declaration(BaseModel):
    """A field's `description` is its help, in the JSON Schema and the generated reference."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,
        allow_inf_nan=False,
    )
    _origin: _Origin = PrivateAttr(default_factory=_Origin)

    def place(self, *path: str | int, key: bool = False) -> Place:
        """Where this declaration stands, or the part of it at `path`."""
        return locate(self._origin.value, path, key=key) or Place("reach.yaml")

    @property
    def as_typed(self) -> Mapping[str, Any]:
        """The fields as they were read from YAML, with their places, quotes and blanks."""
        fields = self._origin.value
        return fields if isinstance(fields, dict) else {}

    def is_intact(self, *keys: str) -> bool:
        """Whether these fields, or all, are as typed, with no faulty part left out."""
        lost: set[str] = getattr(self._origin.value, "lost", set())
        return lost.isdisjoint(keys) if keys else not lost

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        """Turn a short way of writing this declaration into its mapping."""
        return value

    @model_validator(mode="wrap")
    @classmethod
    def _remember_origin(cls, value: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        if isinstance(value, cls):
            return value
        if isinstance(value, Fields):
            value.read_as = cls
        fields = cls.from_shorthand(value)
        if isinstance(fields, dict):
            # A key with nothing after it means the default; an `x-` key holds anchors or notes.
            fields = {
                name: cls._expanded(name, item)
                for name, item in fields.items()
                if (item is not None or name not in keys_of(cls)) and not name.startswith("x-")
            }
        declaration = handler(fields)
        declaration._origin = _Origin(value)
        return declaration

    @classmethod
    def _expanded(cls, name: str, value: Any) -> Any:
        if not isinstance(value, Scalar) or "${" not in value or name in _VERBATIM:
            return value
        field = keys_of(cls).get(name)
        if field is None or _keeps_variables(field.annotation):
            return value
        try:
            return expand(value)
        except ReachError as error:
            return UnsetVariable(error)


def _from_text(parse: Callable[[Any], Any]) -> PlainValidator:
    def validate(value: Any) -> Any:
        if not isinstance(value, str):
            raise ValueError("expected text")
        return parse(value)

    return PlainValidator(validate, json_schema_input_type=str)


def _deferred(kind: type[Deferred]) -> PlainValidator:
    return _from_text(lambda text: kind(str(text), getattr(text, "place", None)))


def _duration(value: Any) -> float:
    return parse_duration(str(value))


def _one_or_many(value: Any) -> Any:
    if isinstance(value, list):
        # A dash with nothing after it is a line that somebody meant to fill in.
        return [item for item in value if item is not None] if None in value else value
    return [value] if isinstance(value, str) else value


_AS_TEMPLATE = PlainSerializer(lambda text: text.template, return_type=str)

EnvText = Annotated[Deferred, _deferred(Deferred), _AS_TEMPLATE]
SecretText = Annotated[Secret, _deferred(Secret), _AS_TEMPLATE]
RateLimit = Annotated[Rate, _from_text(Rate.parse), PlainSerializer(str, return_type=str)]
Seconds = Annotated[float, PlainValidator(_duration, json_schema_input_type=str | float)]
Probability = Annotated[float, Field(ge=0, le=1)]
Texts = Annotated[
    tuple[str, ...], BeforeValidator(_one_or_many, json_schema_input_type=str | list[str])
]
JsonValue = Annotated[Any, BeforeValidator(typed)]
JsonObject = Annotated[dict[str, Any], BeforeValidator(typed)]
