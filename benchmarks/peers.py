"""Peer classifiers in typical use: python -m benchmarks.peers NAME DIRECTORY labels DIRECTORY/in.csv.

roberta-base has an untrained head, which takes the same time as a trained one. The others are fitted on
DIRECTORY/train.csv, and also label DIRECTORY/test.csv.
"""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.interfaces import read_csv

Labeller = Callable[[list[str]], list]


def export_roberta(directory: Path) -> None:
    import torch
    import transformers
    from onnxruntime.quantization import quantize_dynamic

    from emotune.core.hub import fetch_model

    model_directory = fetch_model("FacebookAI/roberta-base")
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        model_directory, num_labels=28
    ).eval()
    model.save_pretrained(directory)
    transformers.AutoTokenizer.from_pretrained(model_directory).save_pretrained(directory)
    names, mask = ["input_ids", "attention_mask"], torch.tensor([[1] * 8, [1] * 5 + [0] * 3])
    axes = {name: {0: "texts", 1: "tokens"} for name in names}
    torch.onnx.export(
        model,
        (mask * 9 + 1, mask),
        directory / "float.onnx",
        input_names=names,
        dynamic_axes=axes,
        dynamo=False,
    )
    quantize_dynamic(directory / "float.onnx", directory / "int8.onnx")


def create_onnx_labeller(directory: Path) -> Labeller:
    import numpy as np
    import onnxruntime
    from tokenizers import Tokenizer

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    session = onnxruntime.InferenceSession(directory / "int8.onnx", options)
    tokenizer = Tokenizer.from_file(str(directory / "tokenizer.json"))

    def label_texts(texts: list[str]) -> list:
        tokens = [encoding.ids[:512] for encoding in tokenizer.encode_batch_fast(texts)]
        order, predictions = np.argsort([len(ids) for ids in tokens]), np.zeros(len(texts), int)
        for rows in np.array_split(order, len(order) // 32):
            ids = np.array([tokens[row] + [1] * (len(tokens[rows[-1]]) - len(tokens[row])) for row in rows])
            [logits] = session.run(None, {"input_ids": ids, "attention_mask": (ids != 1).astype(int)})
            predictions[rows] = logits.argmax(1)
        return predictions.tolist()

    return label_texts


def create_pipeline_labeller(directory: Path) -> Labeller:
    import transformers

    classify = transformers.pipeline("text-classification", str(directory))
    return lambda texts: [output["label"] for output in classify(texts, batch_size=32, truncation=True)]


def create_minilm_labeller(directory: Path) -> Labeller:
    from sentence_transformers import SentenceTransformer
    from sklearn.preprocessing import FunctionTransformer

    return _fit_labeller(
        FunctionTransformer(SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2").encode), directory
    )


def create_tfidf_labeller(directory: Path) -> Labeller:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return _fit_labeller(TfidfVectorizer(token_pattern=r"\w+|[!?]", min_df=2, sublinear_tf=True), directory)


def _fit_labeller(features, directory: Path) -> Labeller:
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    train, model = (
        read_csv(directory / "train.csv"),
        make_pipeline(features, LogisticRegression(C=3, max_iter=300)),
    )
    return model.fit([row["text"] for row in train], [row["label"] for row in train]).predict


ROBERTA_PEERS = {
    "onnx": ("roberta-base, int8 ONNX", create_onnx_labeller),
    "pipeline": ("roberta-base, pipeline", create_pipeline_labeller),
}
FITTED_PEERS = {
    "minilm": ("frozen MiniLM, logistic regression", create_minilm_labeller),
    "tfidf": ("TF-IDF, logistic regression", create_tfidf_labeller),
}

if __name__ == "__main__":
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    peer_name, directory = sys.argv[1], Path(sys.argv[2])
    if peer_name == "export":
        sys.exit(export_roberta(directory))
    labeller, start_time = (ROBERTA_PEERS | FITTED_PEERS)[peer_name][1](directory), time.perf_counter()
    labeller([row["text"] for row in read_csv(directory / "in.csv")])
    (directory / "seconds").write_text(str(time.perf_counter() - start_time))
    if peer_name in FITTED_PEERS:
        (directory / "answers").write_text(
            " ".join(labeller([row["text"] for row in read_csv(directory / "test.csv")]))
        )
