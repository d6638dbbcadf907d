"""The routes that the web page uses: static files, uploads, corrections and downloads."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Literal

from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.responses import StreamingResponse

from emotune.data.source import open_source
from emotune.data.writers.tables import write_table
from emotune.web.corrections import CorrectionStore
from emotune.web.errors import UPLOAD_NOT_FOUND
from emotune.web.schemas import CorrectionRequest, RowsQuery, UploadQuery
from emotune.web.service import InferenceService
from emotune.web.upload_registry import UploadRegistry
from emotune.web.uploads import Upload

_STATIC_DIRECTORY = Path(__file__).with_name("static")
# Explicit, because on Windows `mimetypes` may report a script as text/plain.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def add_static_routes(app: FastAPI) -> None:
    paths = (path for path in _STATIC_DIRECTORY.iterdir() if path.suffix in _MEDIA_TYPES)
    assets = {path.name: (path.read_bytes(), _MEDIA_TYPES[path.suffix]) for path in paths}

    @app.get("/static/{name}", include_in_schema=False)
    async def get_asset(name: str) -> Response:
        if name not in assets:
            raise HTTPException(404)
        content, media_type = assets[name]
        return Response(content, media_type=media_type)

    @app.get("/", include_in_schema=False)
    async def get_index_page() -> Response:
        return await get_asset("index.html")


def add_upload_routes(app: FastAPI, service: InferenceService, registry: UploadRegistry) -> None:
    def get_upload(upload_id: str, require_done: bool = True) -> Upload:
        if (upload := registry.uploads.get(upload_id)) is None:
            raise HTTPException(404, UPLOAD_NOT_FOUND)
        if require_done and upload.stage != "done":
            raise HTTPException(409, upload.error or "The file is still being labelled. Retry shortly.")
        return upload

    @app.post("/files", status_code=202)
    async def upload_file(request: Request, query: Annotated[UploadQuery, Query()]) -> dict[str, Any]:
        """Start labelling the file in the request body."""
        options = service.text_options if query.pasted else service.upload_options
        options = replace(
            options,
            text_columns=tuple(query.text_column) or options.text_columns,
            sheet=options.sheet if query.sheet is None else query.sheet or None,
        )
        upload = await registry.add_upload(request.stream(), query.format, options)
        return upload.get_status()

    @app.get("/files/{upload_id}")
    async def get_upload_status(upload_id: str) -> dict[str, Any]:
        """Return the labelling progress. `stage` is encoder, lm, done or failed."""
        return get_upload(upload_id, require_done=False).get_status()

    @app.get("/files/{upload_id}/rows")
    def list_rows(upload_id: str, query: Annotated[RowsQuery, Query()]) -> dict[str, Any]:
        """Return one page of `rows` and the label counts (`mix`), with the current corrections applied.

        `moved` counts the rows whose label was changed by a correction to another row.
        """
        return get_upload(upload_id).query_rows(query)

    @app.get("/files/{upload_id}/result")
    def download_result(
        upload_id: str, format: Literal["csv", "xlsx", "jsonl", "parquet"] = "csv"
    ) -> Response:
        """Return the file with the columns that `emotune label` adds."""
        upload = get_upload(upload_id)
        return _create_download(lambda stream: upload.write_result(stream, format), f"labelled.{format}")

    @app.delete("/files/{upload_id}", status_code=204)
    async def delete_upload(upload_id: str) -> None:
        await registry.remove_upload(upload_id)


def add_correction_routes(app: FastAPI, store: CorrectionStore) -> None:
    @app.get("/corrections")
    def list_corrections() -> dict[str, Any]:
        """Return the labels, and the corrections, newest first."""
        program = store.program
        corrections = [{"text": text, "label": label} for text, _, label in reversed(store.corrections)]
        return {"labels": program.labels, "correctable": not program.paper, "corrections": corrections}

    @app.post("/corrections")
    def set_correction(body: CorrectionRequest) -> dict[str, Any]:
        """Create, update or delete the correction of `text`."""
        store.set_label(body.text, body.label)
        return {"count": len(store.corrections)}

    @app.delete("/corrections", status_code=204)
    def clear_corrections() -> None:
        store.clear()

    @app.get("/examples")
    def download_examples() -> Response:
        """Return the examples and corrections as a file for --examples, in CSV or JSONL."""
        examples = list(store.export_examples())
        # CSV cannot hold context turns, and its formula escaping would alter a label such as "-ve".
        needs_jsonl = any("context" in row or row["label"][0] in "=+-@" for row in examples)
        suffix = ".jsonl" if needs_jsonl else ".csv"

        def write_examples(stream: BinaryIO) -> None:
            with open_source(examples) as source:
                write_table(stream, suffix, source, [], ((record, ()) for record in source), ())

        return _create_download(write_examples, f"examples{suffix}")


def _create_download(write_content: Callable[[BinaryIO], None], file_name: str) -> Response:
    """Buffer the whole file before responding, so that a failure is an error and not a truncated file."""

    def generate_chunks() -> Iterator[bytes]:
        with tempfile.TemporaryFile() as file:
            write_content(file)
            file.seek(0)
            yield b""
            yield from iter(lambda: file.read(1 << 20), b"")

    next(chunks := generate_chunks())  # runs `write_content`
    headers = {"Content-Disposition": f'attachment; filename="{file_name}"'}
    media_type = "text/csv" if file_name.endswith(".csv") else "application/octet-stream"
    return StreamingResponse(chunks, headers=headers, media_type=media_type)
