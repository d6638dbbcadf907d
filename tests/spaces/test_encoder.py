import threading

import numpy as np
import pytest

from emotune.spaces.encoders.encoder import Encoder
from emotune.spaces.loading import load_space


def create_encoder(run, **settings):
    return Encoder(load_space("mini").encoder.tokenize, run, width=1, batch_tokens=1, **settings)


def test_long_text_gets_mean_of_its_chunks():
    token_counter = create_encoder(
        lambda ids: np.full((len(ids), 1), ids.shape[1] - 2), max_tokens=6, worker_count=3
    )
    vectors = token_counter(["no " * count for count in (2, 5, 4, 0, 9)])
    assert vectors.dtype == np.float32 and vectors.ravel().tolist() == [2, 2.5, 4, 0, 3]


def test_duplicate_text_is_encoded_once():
    lengths = []
    token_counter = create_encoder(lambda ids: lengths.append(ids.shape[1] - 2) or np.array([lengths[-1:]]))
    assert token_counter(["no", "no no", "no", "no no"]).ravel().tolist() == [1, 2, 1, 2]
    assert sorted(lengths) == [1, 2] and token_counter([]).shape == (0, 1)


def test_worker_error_propagates_and_stops_other_workers():
    caller, failed, calls = threading.current_thread(), threading.Event(), []

    def run_batch(ids):
        calls.append(thread := threading.current_thread())
        if thread is not caller:
            failed.set()
            raise MemoryError
        failed.wait(30)
        threading.Event().wait(0.05)
        return np.zeros((len(ids), 1))

    with pytest.raises(MemoryError):
        create_encoder(run_batch, worker_count=2)([f"no {n}" for n in range(200)])
    assert len(calls) < 200
