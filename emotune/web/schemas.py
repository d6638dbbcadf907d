"""Request and response models. Unknown fields are rejected, so a request cannot name a file or a model."""

from typing import Annotated, Any, ClassVar, Literal, Self

import dspy
from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

type FailFastList[Item] = Annotated[list[Item], Field(fail_fast=True)]


def _create_aliased_field(*names: str, **options: Any) -> Any:
    return Field(validation_alias=AliasChoices(*names), **options)


class _StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class TurnInput(_StrictModel):
    text: str = _create_aliased_field("text", "content")
    speaker: str = _create_aliased_field("speaker", "role", default="")


TurnList = FailFastList[
    Annotated[
        TurnInput,
        BeforeValidator(
            lambda turn: {"text": turn} if isinstance(turn, str) else turn,
            json_schema_input_type=TurnInput | str,
        ),
    ]
]


class _TextRequest(_StrictModel):
    single_text_fields: ClassVar[tuple[str, ...]] = ("context",)
    text: str | None = _create_aliased_field("text", "message", default=None)
    texts: FailFastList[str | None] | None = _create_aliased_field("texts", "messages", default=None)
    context: TurnList = Field(default_factory=list, description="The turns before `text`, oldest first.")
    explain: bool = Field(default=False, description="Adds the retrieved examples, as `demos`.")

    @model_validator(mode="after")
    def _validate_input_fields(self) -> Self:
        if (self.text is None) == (self.texts is None):
            raise ValueError('Send either {"text": "..."} or {"texts": ["...", "..."]}')
        if self.text is None and (
            conflicts := [name for name in self.single_text_fields if getattr(self, name)]
        ):
            raise ValueError(f"`{conflicts[0]}` is valid with `text`, but not with `texts`")
        return self

    def get_inputs(self) -> list[Any]:
        """Return a string for each text, or one dict if the request sets any of `single_text_fields`."""
        if self.texts is not None:
            return self.texts
        fields = self.model_dump(include=set(self.single_text_fields), exclude_unset=True)
        return [{"text": self.text, **fields} if fields else self.text]


class LabelRequest(_TextRequest):
    single_text_fields = ("context", "speaker")
    speaker: str = ""


class ReplyRequest(_TextRequest):
    style: Literal["auto", "emotional", "informational", "all"] | None = None


class ConversationRequest(_StrictModel):
    turns: TurnList = _create_aliased_field("turns", "messages", description="Oldest first.")
    explain: bool = False


class ReplyPairInput(_StrictModel):
    text: str = _create_aliased_field("text", "message")
    reply: str


class ScoreRequest(_StrictModel):
    text: str | None = _create_aliased_field("text", "message", default=None)
    reply: str | None = None
    pairs: FailFastList[ReplyPairInput] | None = None

    @model_validator(mode="after")
    def _validate_input_fields(self) -> Self:
        if not (self.pairs is None) == (self.text is not None) == (self.reply is not None):
            raise ValueError("Send either `text` and `reply`, or a list of those as `pairs`")
        return self


class CorrectionRequest(_StrictModel):
    text: str
    label: str | None = _create_aliased_field(
        "label", "emotion", description="null deletes the text's correction."
    )


class UploadQuery(BaseModel, extra="forbid"):
    format: str = Field("csv", pattern=r"^[a-z0-9]{1,8}(\.gz)?$", description="The file's suffix.")
    text_column: list[str] = []
    sheet: str | None = None
    pasted: bool = Field(False, description="Ignores the server's column, sheet and encoding options.")


class RowsQuery(BaseModel, extra="forbid"):
    emotion: str | None = Field(None, description="Filters by label. An empty value selects unlabelled rows.")
    order: Literal["unsure", "file"] = Field("unsure", description="By ascending confidence, or file order.")
    offset: int = Field(0, ge=0, le=10**9)
    limit: int = Field(20, ge=1, le=100)
    at: list[int] = Field(
        [], max_length=100, description="Indices of unique rows, to return instead of a page."
    )


class LabelResult(BaseModel):
    emotion: str | None
    emotions: list[str]
    confidence: float | None
    probabilities: dict[str, float]
    candidates: list[str]
    decided_by: Literal["encoder", "lm", "correction"] | None
    review: str | None
    error: str | None
    demos: list[dict[str, Any]] = []


class ReplyResult(BaseModel):
    reply: str | None
    style: str | None
    review: str | None
    error: str | None
    demos: list[dict[str, Any]] = []


class ScoreResponse(BaseModel):
    emotional_reaction: int | None
    interpretation: int | None
    exploration: int | None
    reply_length: int | None
    dist_1: float | None
    dist_2: float | None
    review: str | None


class Provenance(BaseModel):
    program: str
    space: str
    lm: str | None = Field(description="null if no row can go to an LM.")


class LabelResponse(LabelResult, Provenance):
    pass


class ReplyResponse(ReplyResult, Provenance):
    pass


class LabelBatchResponse(Provenance):
    results: list[LabelResult]


class ReplyBatchResponse(Provenance):
    results: list[ReplyResult]


class ScoreBatchResponse(BaseModel):
    results: list[ScoreResponse]


class HealthResponse(BaseModel):
    status: Literal["ok", "degraded"]
    lm_errors: dict[str, str] | None = Field(default=None, description="The cause, by the role of the LM.")


class ErrorResponse(BaseModel):
    detail: str


_LABEL_FIELDS, _REPLY_FIELDS = (
    [name for name in schema.model_fields if name != "demos"] for schema in (LabelResult, ReplyResult)
)


def serialize_label(result: dspy.Prediction, explain: bool) -> dict[str, Any]:
    return {name: result[name] for name in _LABEL_FIELDS} | _serialize_demos(result, explain)


def serialize_reply(result: dspy.Prediction, explain: bool) -> dict[str, Any]:
    return {name: result.get(name) or None for name in _REPLY_FIELDS} | _serialize_demos(result, explain)


def _serialize_demos(result: dspy.Prediction, explain: bool) -> dict[str, Any]:
    return {"demos": [demo.toDict() for demo in result["demos"]]} if explain else {}
