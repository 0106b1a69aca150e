"""A plugin's options, as users type them in the `plugin` array."""

from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from .errors import PluginError


class Options(BaseModel):
    """Subclass this with one field per option. Users write the names in camelCase."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        extra="forbid",
        frozen=True,
        defer_build=True,
        hide_input_in_errors=True,
    )

    @classmethod
    def parse(cls, raw: object) -> Self:
        """The options in `raw`. Errors never quote a value, since it may be a secret."""
        try:
            return cls.model_validate({} if raw is None else raw)
        except ValidationError as error:
            faults = []
            for fault in error.errors():
                where = ".".join(map(str, fault["loc"]))
                if fault["type"] == "extra_forbidden":
                    faults.append(f'"{where}" is unknown{cls._hint(str(fault["loc"][-1]))}')
                else:
                    what = fault["msg"].removeprefix("Value error, ")
                    faults.append(f'"{where}": {what}' if where else what)
            raise PluginError("; ".join(faults)) from None

    @classmethod
    def _hint(cls, key: str) -> str:
        from difflib import get_close_matches

        schema = cls.model_json_schema()
        models = [schema, *schema.get("$defs", {}).values()]
        names = [name for model in models for name in model.get("properties", {})]
        if near := get_close_matches(key, names, n=1, cutoff=0.5):
            return f' (did you mean "{near[0]}"?)'
        return f" (known: {', '.join(names) or 'none'})"
