"""The results published in the papers."""

# Ren et al. 2025, tables 1 and 2: accuracy and macro-F1 in percent, by encoder and test corpus.
# The encoder alone comes first, then zero-shot, ICL and E-ICL with Claude Haiku, then the same with ChatGPT.
_EICL = {
    ("EI", "EDOS"): "51.71 52.56  25.79 25.10 36.79 38.61 54.23 52.78  34.60 34.14 39.14 40.04 54.45 54.37",
    ("EI", "ED"): "48.96 48.31  41.73 36.70 49.47 47.01 53.98 49.20  36.40 29.82 42.87 41.43 51.56 49.32",
    ("EI", "GE"): "24.78 19.64  27.65 27.67 36.60 33.04 38.05 36.80  33.17 29.70 41.37 32.81 46.10 37.19",
    ("GE", "EDOS"): "43.25 43.63  42.87 37.83 55.73 52.90 62.16 57.74  54.72 50.66 56.99 54.33 60.40 57.00",
    ("GE", "ED"): "40.64 40.07  53.22 51.81 61.81 58.88 62.08 57.99  57.62 55.37 58.18 56.27 60.85 57.65",
    ("GE", "EI"): "41.24 41.67  53.64 50.57 67.85 64.81 66.16 62.04  57.81 54.24 61.49 55.28 63.05 59.91",
}


def get_eicl_scores(encoder: str, corpus: str) -> dict[str, dict[str, tuple[float, float]]]:
    """Return the accuracy and macro-F1 of `encoder` on `corpus`, by LM and by method."""
    values = [float(value) / 100 for value in _EICL[encoder, corpus].split()]
    encoder_scores, *scores = zip(values[::2], values[1::2], strict=True)
    methods = ("encoder", "zero-shot", "ICL", "E-ICL")
    return {
        "Claude Haiku": dict(zip(methods, [encoder_scores, *scores[:3]], strict=True)),
        "ChatGPT": dict(zip(methods, [encoder_scores, *scores[3:]], strict=True)),
    }


# Wang, Feng and Narayanan, tables 3 and 4 and section 4.1: macro-F1 with Llama 3.1 8B.
AER = {
    "IEMOCAP": {"zero-shot": 0.567, "random": 0.568, "AER": 0.575},
    "MELD": {"zero-shot": 0.576, "random": 0.575, "AER": 0.581},
    "EmoryNLP": {"zero-shot": 0.547, "random": 0.566, "AER": 0.570},
}
AER_BY_CONTEXT = {"IEMOCAP": {0: 0.465, 5: 0.536, 10: 0.567}, "MELD": {0: 0.576}, "EmoryNLP": {0: 0.547}}
AER_BY_TRANSCRIPT = {
    "hubertlarge": {"zero-shot": 0.532, "AER": 0.558},
    "w2v2100": {"zero-shot": 0.503, "AER": 0.532},
    "whispertiny": {"zero-shot": 0.487, "AER": 0.489},
}

# Yeung, table 1, with Llama 3.1.
# The columns: interpretation, exploration, reaction, dist-1, dist-2, mean and max length.
SUPPORT = {
    "agents": (0.0, 0.055, 0.801, 0.975, 1.0, 11.796, 35),
    "ZERO": (0.0, 0.055, 1.448, 0.975, 1.0, 17.287, 31),
    "ALL1": (0.0, 0.287, 1.448, 0.972, 1.0, 17.094, 31),
    "ALL3": (0.0, 0.232, 1.420, 0.975, 1.0, 17.315, 35),
    "ALL5": (0.0, 0.265, 1.409, 0.970, 1.0, 17.724, 33),
    "ES1": (0.0, 0.298, 1.387, 0.980, 1.0, 15.276, 31),
    "ES3": (0.0, 0.232, 1.536, 0.976, 1.0, 16.122, 28),
    "ES5": (0.0, 0.210, 1.597, 0.975, 1.0, 16.652, 30),
    "IS1": (0.0, 0.354, 1.470, 0.975, 1.0, 17.132, 35),
    "IS3": (0.0, 0.364, 1.370, 0.969, 1.0, 18.149, 31),
    "IS5": (0.0, 0.442, 1.343, 0.967, 1.0, 18.696, 38),
}
