"""The schema of `emotune.toml`: the LM of each role, rate and cost limits, and the example store."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from emotune.core.errors import InputError, format_argument

_SECRET_NAME = re.compile(r"(?:^|[_-])(?:api_?key|key|token|secret|password)$", re.IGNORECASE)
Dollars = Annotated[float, Field(ge=0)]
VariableName = Annotated[str, Field(pattern=r"^[A-Z][A-Z0-9_]*$")]
WEAVIATE_FIELDS = {"url", "grpc_host", "grpc_port", "grpc_secure", "key_variable"}
_UNSUPPORTED_FIELDS_BY_STORE_KIND = {
    "memory": {"collection", "reply_collection", "path", *WEAVIATE_FIELDS},
    "weaviate": {"path"},
    "chroma": WEAVIATE_FIELDS,
}


class _ConfigTable(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _validate_field_names(cls, table: Any) -> Any:
        for name in table if isinstance(table, dict) else ():
            if _SECRET_NAME.search(name):
                raise ValueError(
                    f"{name}: keys come only from the environment. Remove it from the file and set the "
                    "provider's variable, such as OPENAI_API_KEY"
                )
            if name not in cls.model_fields:
                preferred_names = ["lm"] if name == "model" else ["api_base"] if name.endswith("url") else []
                suggestion = format_suggestion(name, [*cls.model_fields], preferred_names)
                raise ValueError(f"there is no setting {name!r}. {suggestion}")
        return table


class EndpointConfig(_ConfigTable):
    """An LM's name, its base URL, and the environment variable that holds its API key."""

    lm: str | None = None
    api_base: str | None = None
    key_variable: VariableName | None = None


class RoleConfig(EndpointConfig):
    @model_validator(mode="before")
    @classmethod
    def _expand_lm_shorthand(cls, value: Any) -> Any:
        return {"lm": value} if isinstance(value, str) else value


class PriceConfig(_ConfigTable):
    """Prices in US dollars per million tokens."""

    input: Dollars
    output: Dollars


class StoreConfig(_ConfigTable):
    """`collection` stores labelled texts, and `reply_collection` stores replies."""

    kind: str
    collection: str | None = None
    reply_collection: str | None = None
    url: str | None = None
    grpc_host: str | None = None
    grpc_port: Annotated[int, Field(ge=1, le=65535)] | None = None
    grpc_secure: bool | None = None
    key_variable: VariableName | None = None
    path: str | None = None

    @model_validator(mode="after")
    def _validate_fields_for_kind(self) -> Self:
        if unsupported := sorted(
            self.model_fields_set & _UNSUPPORTED_FIELDS_BY_STORE_KIND.get(self.kind, set())
        ):
            raise ValueError(f"the kind {self.kind} takes no {unsupported[0]}")
        if self.kind != "memory" and not (self.collection or self.reply_collection):
            raise ValueError("set collection for labelled texts, reply_collection for replies, or both")
        if self.collection and self.collection.casefold() == (self.reply_collection or "").casefold():
            raise ValueError("collection and reply_collection need different names")
        if self.kind == "chroma" and not self.path:
            raise ValueError("the kind chroma requires path, the directory of its database")
        return self


class ProfileConfig(EndpointConfig):
    store: StoreConfig | None = None
    predict: RoleConfig | None = None
    paraphrase: RoleConfig | None = None
    style: RoleConfig | None = None
    reply: RoleConfig | None = None
    concurrency: Annotated[int, Field(ge=1)] | None = None
    rate: Annotated[float, Field(gt=0)] | None = None
    max_cost: Dollars | None = None
    timeout: Annotated[float, Field(gt=0)] | None = None
    prices: dict[str, PriceConfig] = {}


class FileConfig(ProfileConfig):
    default_profile: str | None = None
    profiles: dict[str, ProfileConfig] = {}

    @model_validator(mode="after")
    def _validate_default_profile(self) -> Self:
        if self.default_profile is not None and self.default_profile not in self.profiles:
            raise ValueError(f"default_profile: {self._format_unknown_profile(self.default_profile)}")
        return self

    def get_profile(self, name: str | None) -> ProfileConfig:
        """Return the profile `name`, or the top-level settings if `name` is None.

        A profile inherits the top-level limits, prices and store. It inherits no LM, because selecting the
        profile would then select that LM too.
        """
        if name is None:
            return self
        if name not in self.profiles:
            raise InputError(f"{format_argument('profile')}: {self._format_unknown_profile(name)}")
        profile = self.profiles[name]
        inherited_names = ("concurrency", "rate", "max_cost", "timeout", "store")
        inherited = {
            field: getattr(self, field) for field in inherited_names if getattr(profile, field) is None
        }
        return profile.model_copy(update={**inherited, "prices": self.prices | profile.prices})

    def _format_unknown_profile(self, name: str) -> str:
        suggestion = (
            format_suggestion(name, [*self.profiles])
            if self.profiles
            else f"Add [profiles.{name}] to the file."
        )
        return f"there is no profile {name!r}. {suggestion}"


def format_suggestion(name: str, valid_names: list[str], preferred_names: list[str] | None = None) -> str:
    """Return a sentence that suggests the valid name closest to `name`, or else lists `valid_names`."""
    matches = [other for other in preferred_names or () if other in valid_names] or difflib.get_close_matches(
        name.lower(), valid_names, 1
    )
    return f"Did you mean {matches[0]}?" if matches else f"Choose from {', '.join(valid_names)}."


def read_config(path: Path) -> FileConfig:
    """Parse and validate the file at `path`. Errors never quote a value, which could be an API key."""
    try:
        return FileConfig.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Check {format_argument('config')}."
        ) from None
    except UnicodeError, RecursionError:
        raise InputError(f"{path} cannot be read. Save it as TOML, in UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Put names and URLs in quotes.") from None
    except ValidationError as error:
        first_error = error.errors()[0]
        location = ".".join(map(str, first_error["loc"]))
        problem = first_error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        problem = re.sub(r"a valid dictionary.*", "a table", problem).replace(
            "Field required", "it is missing"
        )
        punctuation = "" if problem.endswith((".", "?")) else "."
        raise InputError(f"{path}{location and f', {location}'}: {problem}{punctuation}") from None
