"""Receives uploads, and evicts the oldest when there are too many or they use too much memory."""

import asyncio
from collections.abc import AsyncIterator

from emotune.data.source import ReadOptions
from emotune.web.errors import QueueFullError
from emotune.web.service import InferenceService
from emotune.web.uploads import Upload

MAX_UPLOAD_COUNT = 8
MAX_MEMORY_BYTES = 500_000_000


class UploadRegistry:
    def __init__(self, service: InferenceService) -> None:
        self.service = service
        self.uploads: dict[str, Upload] = {}  # by id, oldest first
        self._incoming: set[Upload] = set()
        self._load_lock = asyncio.Lock()  # one at a time, because a workbook is loaded entirely into memory

    async def add_upload(self, chunks: AsyncIterator[bytes], suffix: str, options: ReadOptions) -> Upload:
        """Write `chunks` to a temporary file, parse it, and start labelling it in the background."""
        if len(self._incoming) >= MAX_UPLOAD_COUNT:
            raise QueueFullError(f"{MAX_UPLOAD_COUNT} uploads are already in progress. Retry shortly.")
        upload = Upload(self.service, suffix)
        self._incoming.add(upload)
        try:
            with upload.path.open("wb") as file:
                async for chunk in chunks:
                    file.write(chunk)
            async with self._load_lock:
                await asyncio.to_thread(upload.load_rows, options, MAX_MEMORY_BYTES)
        except BaseException:
            await asyncio.to_thread(upload.close)
            raise
        finally:
            self._incoming.remove(upload)
        self.uploads[upload.id], upload.task = upload, asyncio.create_task(upload.label_rows())
        while self._exceeds_limits():
            await self.remove_upload(next(iter(self.uploads)))
        return upload

    async def remove_upload(self, upload_id: str) -> None:
        if (upload := self.uploads.pop(upload_id, None)) and upload.task:
            upload.task.cancel()
            upload.task = None
            await asyncio.to_thread(upload.close)

    async def remove_all_uploads(self) -> None:
        """Delete every temporary file, including those of uploads that are still being received."""
        for upload in list(self._incoming):
            await asyncio.to_thread(upload.close)
        for upload_id in list(self.uploads):
            await self.remove_upload(upload_id)

    def _exceeds_limits(self) -> bool:
        memory_bytes = sum(upload.memory_bytes for upload in self.uploads.values())
        return len(self.uploads) > MAX_UPLOAD_COUNT or memory_bytes > MAX_MEMORY_BYTES
