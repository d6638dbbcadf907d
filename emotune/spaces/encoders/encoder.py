"""Tokenization and batched inference. A batch has one sequence length, so padding never affects a vector."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from emotune.core.device import count_cores, import_onnxruntime
from emotune.text.tokenization import TextTokenizer

type Tokenize = Callable[[list[str]], list[list[int]]]


@dataclass
class Encoder:
    tokenize: Tokenize
    run: Callable[[np.ndarray], np.ndarray]  # token ids of shape (texts, tokens) -> vectors
    width: int
    max_tokens: int = 256
    batch_tokens: int = 2048
    worker_count: int = 1

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Return a vector for each of `texts`. Duplicates, such as canned replies, are encoded once."""
        indexes = {text: index for index, text in enumerate(dict.fromkeys(texts))}
        return self._encode_distinct_texts(list(indexes))[[indexes[text] for text in texts]]

    def _encode_distinct_texts(self, texts: list[str]) -> np.ndarray:
        """A text of over `max_tokens` is split into equal chunks, and gets the mean of their vectors."""
        chunks_by_text = [self._split_tokens(token_ids) for token_ids in self.tokenize(texts)]
        vectors = self._encode_chunks([chunk for chunks in chunks_by_text for chunk in chunks])
        if len(vectors) == len(texts):
            return vectors
        counts = np.array(list(map(len, chunks_by_text)))
        return np.add.reduceat(vectors, counts.cumsum() - counts) / counts[:, None].astype(np.float32)

    def _split_tokens(self, token_ids: list[int]) -> list[list[int]]:
        if len(token_ids) <= self.max_tokens:
            return [token_ids]
        parts = np.array_split(token_ids[1:-1], -(-len(token_ids) // (self.max_tokens - 2)))
        return [[token_ids[0], *part, token_ids[-1]] for part in parts]

    def _iterate_batches(self, chunks: list[list[int]]) -> Iterator[tuple[list[int], np.ndarray]]:
        """Yield each batch's indexes in `chunks` and its token ids, in descending order of length."""
        indexes_by_length = defaultdict(list)
        for index, chunk in enumerate(chunks):
            indexes_by_length[len(chunk)].append(index)
        for length, indexes in sorted(indexes_by_length.items(), reverse=True):
            token_ids = np.array([chunks[index] for index in indexes], np.int64)
            batch_size = max(1, self.batch_tokens // length)
            for start in range(0, len(indexes), batch_size):
                yield indexes[start : start + batch_size], token_ids[start : start + batch_size]

    def _encode_chunks(self, chunks: list[list[int]]) -> np.ndarray:
        """The workers, including the calling thread, share one iterator, so none has to notify another."""
        vectors = np.empty((len(chunks), self.width), np.float32)
        batches = list(self._iterate_batches(chunks))
        queue = iter(batches)

        def drain_queue() -> None:
            try:
                for indexes, token_ids in queue:
                    vectors[indexes] = self.run(token_ids)
            finally:
                batches.clear()  # stops the other workers after an error or Ctrl-C

        with ThreadPoolExecutor(self.worker_count) as pool:
            futures = [pool.submit(drain_queue) for _ in range(min(self.worker_count, len(batches)) - 1)]
            drain_queue()
        for future in futures:
            future.result()
        return vectors


def load_onnx_encoder(graph_path: Path, tokenizer_path: Path) -> Encoder:
    """Each core runs separate small batches that fit its cache, which is faster than sharing large ones."""
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it would retain an allocation plan for every batch shape
    session = onnxruntime.InferenceSession(graph_path, options, providers=["CPUExecutionProvider"])
    return Encoder(
        TextTokenizer(Tokenizer.from_file(str(tokenizer_path))),
        lambda token_ids: session.run(None, {"ids": token_ids})[0],
        width=session.get_outputs()[0].shape[1],
        batch_tokens=192,
        worker_count=count_cores(),
    )
