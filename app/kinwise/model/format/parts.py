"""The parts of a manifest, and the one mapping between a part and the object that it builds."""

from dataclasses import dataclass, field
from functools import cache
from operator import attrgetter
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from kinwise.engine.data.shape import Node, Path
from kinwise.errors import KinwiseError
from kinwise.model.format.rules import Rule

BY_TAG: dict[str, type["Part"]] = {}
BY_CLASS: dict[type, type["Part"]] = {}


class InvalidManifest(ValueError):
    """Says what is wrong, in words that quote nothing from the file."""


class Part(BaseModel):
    """Its `tag` and the names of its fields are the format. It `builds` an object that has the same fields.

    Where the object calls a field otherwise, `renamed` gives that name. So a class or field can be renamed, and
    files stay as they are. No field has a default: `upgrades.py` fills in what an old file lacks.
    """

    model_config = ConfigDict(
        strict=True,
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        # Any limit makes pydantic refuse a lone surrogate, which neither SQL nor a reply could hold.
        str_max_length=2**31,
    )

    tag: ClassVar[str]
    builds: ClassVar[type]
    renamed: ClassVar[dict[str, str]]

    def __init_subclass__(cls, tag: str, builds: type = dict, renamed: dict[str, str] | None = None) -> None:
        cls.tag, cls.builds, cls.renamed = tag, builds, renamed or {}
        BY_TAG[tag] = BY_CLASS[builds] = cls

    @classmethod
    def fields_of(cls, source: object) -> dict[str, Any]:
        """What is stored of an object."""
        return {name: attrgetter(cls.renamed.get(name, name))(source) for name in _rules(cls)}

    @classmethod
    def parse(cls, fields: dict[str, Any]) -> Self:
        """Check each field's type. `Builder` checks the fields against each other."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            first = error.errors()[0]
            if first["loc"][0] not in cls.model_fields:
                raise InvalidManifest(f"`{cls.tag}` has an unknown field") from error
            fault = first["ctx"]["error"] if first["type"] == "value_error" else "is missing or has the wrong type"
            raise InvalidManifest(f"`{cls.tag}.{first['loc'][0]}` {fault}") from error

    def make(self, fields: dict[str, Any], builder: "Builder") -> Any:
        """The object, from its fields as they were built."""
        return self.builds(**{self.renamed.get(name, name): value for name, value in fields.items()})

    def is_consistent(self, built: Any, builder: "Builder") -> bool:
        """What no rule on one field can say. Those rules hold already, here and in the parts below."""
        return True


@dataclass
class Builder:
    """Checks the parts of a `model`'s manifest and builds them, each once, so that what was shared stays so.

    `nodes` are those of the model's plan, once that is built.
    """

    model: Any
    nodes: dict[Path, Node] = field(default_factory=dict)
    _built: dict[int, Any] = field(default_factory=dict)

    def build(self, value: Any) -> Any:
        if type(value) is tuple:
            return value if is_flat(value) else tuple(map(self.build, value))
        if not isinstance(value, Part):
            return value
        if id(value) not in self._built:
            self._built[id(value)] = self._build_part(value)
        return self._built[id(value)]

    def _build_part(self, part: Part) -> Any:
        def find(path: str) -> Any:
            return attrgetter(path)(self if path.startswith("model.") else part)

        rules = _rules(type(part))
        fields = {name: self.build(getattr(part, name)) for name in rules}
        fault = f"`{part.tag}` is inconsistent"
        try:
            for name, own in rules.items():
                for rule in own:
                    if (value := getattr(part, name)) is not None and not rule.holds(value, find):
                        raise InvalidManifest(f"`{part.tag}.{name}` {rule.fault}")
            if not part.is_consistent(built := part.make(fields, self), self):
                raise InvalidManifest(fault)
        # A check that looks up a name or a position which is not there has failed.
        except (LookupError, TypeError, KinwiseError, ValidationError) as error:
            raise InvalidManifest(fault) from error
        return built


def is_flat(items: list[Any] | tuple[Any, ...]) -> bool:
    """Whether they are all scalars. It takes no Python loop, so a model's many keys pass quickly."""
    return {type(None), bool, int, float, str}.issuperset(map(type, items))


@cache
def _rules(kind: type[Part]) -> dict[str, list[Rule]]:
    kind.model_rebuild()
    return {name: [r for r in info.metadata if isinstance(r, Rule)] for name, info in kind.model_fields.items()}
