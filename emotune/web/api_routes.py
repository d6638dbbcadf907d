"""The API routes: /label, /conversation, /reply and /score."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from fastapi import FastAPI, Request, Response
from pydantic_core import to_json
from starlette.requests import ClientDisconnect

from emotune.spaces.heads.context_weighting import DEFAULT_CONTEXT_TURNS
from emotune.web import schemas
from emotune.web.access import authorize_explain
from emotune.web.service import InferenceService

_MAX_INLINE_RESULTS = 100  # more results are serialized in a thread, so as not to block the event loop


def add_api_routes(app: FastAPI, service: InferenceService) -> None:
    @app.post("/label", response_model=schemas.LabelResponse | schemas.LabelBatchResponse)
    async def label_texts(body: schemas.LabelRequest, request: Request) -> Response:
        """Predict the emotion of `text`, or of each of `texts`."""
        authorize_explain(request, body.explain)
        results = await _cancel_on_disconnect(request, service.label_texts(body.get_inputs(), body.explain))
        serialize = partial(schemas.serialize_label, explain=body.explain)
        return await _create_response(
            results, serialize, service.label_provenance, is_batch=body.texts is not None
        )

    @app.post("/conversation", response_model=schemas.LabelBatchResponse)
    async def label_conversation(body: schemas.ConversationRequest, request: Request) -> Response:
        """Predict the emotion of each of `turns`, with the preceding turns as context."""
        authorize_explain(request, body.explain)
        turns = [{"conversation_id": "1", "speaker": turn.speaker, "text": turn.text} for turn in body.turns]
        context = service.correction_store.program.context or DEFAULT_CONTEXT_TURNS
        labelling = service.label_texts(turns, body.explain, context=context)
        results = await _cancel_on_disconnect(request, labelling)
        serialize = partial(schemas.serialize_label, explain=body.explain)
        return await _create_response(results, serialize, service.label_provenance, is_batch=True)

    @app.post("/reply", response_model=schemas.ReplyResponse | schemas.ReplyBatchResponse)
    async def draft_replies(body: schemas.ReplyRequest, request: Request) -> Response:
        """Draft a reply to `text`, or to each of `texts`."""
        authorize_explain(request, body.explain)
        rows = await service.parse_inputs(body.get_inputs(), replies="open")
        results = await _cancel_on_disconnect(request, service.draft_replies(rows, body.style))
        serialize = partial(schemas.serialize_reply, explain=body.explain)
        return await _create_response(
            results, serialize, service.reply_provenance, is_batch=body.texts is not None
        )

    @app.post("/score", response_model=schemas.ScoreResponse | schemas.ScoreBatchResponse)
    async def score_replies(body: schemas.ScoreRequest, request: Request) -> Response:
        """Score the empathy of `reply` to `text`, or of each of `pairs`."""
        pairs: list[Any] = [body] if body.pairs is None else body.pairs
        inputs = [{"text": pair.text, "reply": pair.reply} for pair in pairs]
        rows = await service.parse_inputs(inputs, replies="pairs")
        results = await _cancel_on_disconnect(request, service.score_replies(rows))
        return await _create_response(results, dict, {}, is_batch=body.pairs is not None)


async def _cancel_on_disconnect[Result](request: Request, awaitable: Awaitable[Result]) -> Result:
    """Await `awaitable`. Cancel it if the client disconnects, so that its queued rows cost no LM calls."""
    task = asyncio.ensure_future(awaitable)
    try:
        while not (await asyncio.wait([task], timeout=0.5))[0]:
            if await request.is_disconnected():
                raise ClientDisconnect
        return task.result()
    finally:
        task.cancel()


async def _create_response(
    results: list[Any], serialize: Callable[[Any], Any], provenance: dict[str, Any], is_batch: bool
) -> Response:
    """Return `{"results": [...]}` if `is_batch`, and otherwise the single result, with `provenance`."""

    def encode_body() -> bytes:
        if not is_batch:
            return to_json(serialize(results[0]) | provenance)
        # One call for each result, since a single call would hold the GIL until it had finished.
        objects = b",".join([to_json(serialize(result)) for result in results])
        fields = b"".join(b",%b:%b" % (to_json(name), to_json(value)) for name, value in provenance.items())
        return b'{"results":[%b]%b}' % (objects, fields)

    body = encode_body() if len(results) <= _MAX_INLINE_RESULTS else await asyncio.to_thread(encode_body)
    return Response(body, media_type="application/json")
