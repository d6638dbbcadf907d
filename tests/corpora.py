"""Writes small files in the public corpora's formats, from the package's model-written texts."""

import csv
import json
from itertools import cycle, groupby, islice

from emotune.core.labels import load_preset
from emotune.core.starter_rows import starter_rows
from emotune.retrievers.pool import Pool

EDOS_HEADER = ["DialogID", "Dialog", "Agreed emotion (2/3 vote)"]
MELD_LABELS = {"joy": "joy", "sadness": "sadness", "anger": "anger", "neutral": "neutral", "fear": "fear"}
EMORYNLP_LABELS = {"joy": "Joyful", "sadness": "Sad", "anger": "Mad", "neutral": "Neutral", "fear": "Scared"}


def write_corpora(data_directory):
    for split_index, (split_name, alternative_name) in enumerate(
        [("train", "train"), ("dev", "valid"), ("test", "test")]
    ):
        comments, stories = _create_split("goemotions", split_index), _create_split("empathetic", split_index)
        goemotions_labels, intent_labels = load_preset("goemotions").names, load_preset("empathetic").names
        lines = (
            f"{text}\t{goemotions_labels.index(label)}\tezz{index:04}\n"
            for index, (text, label) in enumerate(comments)
        )
        _prepare_path(data_directory, f"goemotions/{split_name}.tsv").write_text(
            "".join(lines), encoding="utf-8"
        )
        lines = (f"{intent_labels.index(label)} <SEP> {text}\n" for text, label in stories)
        _prepare_path(data_directory, f"empathetic-intents/{alternative_name}.txt").write_text(
            "".join(lines), encoding="utf-8"
        )
        _write_csv(
            data_directory,
            f"edos/{split_name}.csv",
            EDOS_HEADER,
            ([index, *row] for index, row in enumerate(stories)),
        )
        # The dialogues' first test row duplicates a row of the intents' training split.
        openings = [
            row
            for row in _create_split("empathetic", 0)[: split_index // 2] + stories
            if row[1] in intent_labels[:32]
        ]
        _write_csv(
            data_directory,
            f"empathetic-dialogues/{alternative_name}.csv",
            ["conv_id", "utterance_idx", "context", "speaker", "utterance"],
            (
                [f"hit:{index}_conv:{index}", 1, label, "speaker", text]
                for index, (text, label) in enumerate(openings)
            ),
        )
        turns = sorted(row for row in comments if row[1] in MELD_LABELS)
        _write_csv(
            data_directory,
            f"meld/{split_name}_sent_emo.csv",
            ["Sr No.", "Utterance", "Speaker", "Emotion", "Sentiment", "Dialogue_ID", "Utterance_ID"],
            (
                [index, text, "AB"[index % 2], label, "", 0, index]
                for index, (text, label) in enumerate(turns)
            ),
        )
        utterances = [
            {
                "utterance_id": f"s01_e01_c01_u{index:03}",
                "speakers": ["AB"[index % 2]],
                "transcript": f"Oh. {text}",
            }
            | {"emotion": EMORYNLP_LABELS[label]}
            for index, (text, label) in enumerate(turns)
        ]
        scenes = [{"scene_id": "s01_e01_c01", "utterances": utterances}]
        _prepare_path(
            data_directory, f"emorynlp/emotion-detection-{('trn', 'dev', 'tst')[split_index]}.json"
        ).write_text(
            json.dumps({"season_id": split_name, "episodes": [{"episode_id": "s01_e01", "scenes": scenes}]})
        )
    tweets = [
        {
            "agentURL": {"turn": "2", "tweet_ID": f"a{index}", "url_utterance": row.reply},
            "dialogHeader": {"sessionID": f"s{index}"},
            "dialogContent": [{"client": "user", "message": row.text, "tweet_ID": f"c{index}"}],
        }
        for index, row in enumerate(Pool().rows)
    ]
    _prepare_path(data_directory, "twitter-support/dev.json").write_text(json.dumps(tweets[::2]))
    _prepare_path(data_directory, "twitter-support/test.json").write_text(
        json.dumps(tweets[1::2] + tweets[:1])
    )
    return data_directory


def _create_split(name, split_index):
    """Return two texts per label for the training split, and one per label for the others."""
    examples = []
    for label, rows in groupby(starter_rows(name), key=lambda row: row.labels[0]):
        texts = [f"{row.text}{'!' * (index > 2)}" for index, row in enumerate(islice(cycle(rows), 4))]
        examples += [(text, label) for text in (texts[:2], texts[2:3], texts[3:])[split_index]]
    return examples


def _prepare_path(data_directory, name):
    (data_directory / name).parent.mkdir(parents=True, exist_ok=True)
    return data_directory / name


def _write_csv(data_directory, name, header, rows):
    with _prepare_path(data_directory, name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
