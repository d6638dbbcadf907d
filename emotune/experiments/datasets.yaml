# Each key of `files` is a local file name. `path` is its URL path, if different, and `sha256` its checksum, if known.
# `members` are extracted from an archive. `split_by` is the id column for splits.json, if no split is published.
goemotions:
  description: Reddit comments, 28 labels
  citation: Demszky et al. 2020
  terms: Apache-2.0
  base_url: https://raw.githubusercontent.com/google-research/google-research/master/goemotions/data/
  files:
    train.tsv: {sha256: 1c254a142be5c00e80d819b9ae1bbd36d94b2eeb8f4b1271846508d57e57d9c5}
    dev.tsv: {sha256: 575489c079c9de1097062a01738f998590d6b7ead66dd1c9fd1d2ba01fd8bc62}
    test.tsv: {sha256: 0587b2dd8b27b97352adbfc3fb083d46005c8946657fdc2b1ca8b1cc7f1f8be4}
edos:
  description: film dialogue, 41 labels
  citation: Welivita, Xie and Pu 2021
  terms: CC BY 4.0
  base_url: https://raw.githubusercontent.com/anuradha1992/EDOS/7f1c42a89e1c77f80dd7da6db79d76e3613c62f2/
  files:
    "{split}.csv":
      path: Data/Training data for the dialogue emotion classifier/1. MTurk_groundtruth_labels_9K.csv
      split_by: DialogID
empathetic-intents:
  description: situations and listeners' turns, 41 labels
  citation: Welivita and Pu 2020
  terms: non-commercial, as it derives from EmpatheticDialogues
  base_url: https://raw.githubusercontent.com/anuradha1992/EmpatheticIntents/de8dc61e4b260f81b718e0a73e05b3928f620f2d/datasets/train_data/
  files:
    train.txt: {sha256: a8ed34243639d3774b7141517fa53e76dd990200ba8ac9ef866f58e71de29959}
    valid.txt: {sha256: 4a7331edd43ce0fab7fcb5fb001c27d07b90e5c9e1cbd40daf39602bcf0f9b37}
    test.txt: {sha256: f36d824c067ac6bc742f59aef2ce0455c14c31d7f05f45b1c7dd5f90f19d9068}
empathetic-dialogues:
  description: conversations about a feeling, 32 labels
  citation: Rashkin et al. 2019
  terms: CC BY-NC 4.0
  base_url: https://dl.fbaipublicfiles.com/parlai/empatheticdialogues/
  files:
    empatheticdialogues.tar.gz:
      sha256: 56f234d77b7dd1f005fd365bb17769cfe346c3c84295b69bc069c8ccb83be03d
      members: [empatheticdialogues/train.csv, empatheticdialogues/valid.csv, empatheticdialogues/test.csv]
meld:
  description: turns from Friends, 7 labels
  citation: Poria et al. 2019
  terms: GPL-3.0
  base_url: https://raw.githubusercontent.com/declare-lab/MELD/e8cedf27b5d2877e198332c957127e16eb214afe/data/MELD/
  files:
    train_sent_emo.csv: {sha256: d2fa2d6529cf03cac2989efec05c9b27d8fd2f4c8fc5974c7ae88aa537fa02db}
    dev_sent_emo.csv: {sha256: 2e89c6f8aa182d6f62f8c6331aece905ac7273ca4999660bfb5213e1d0370c1c}
    test_sent_emo.csv: {sha256: 8d37103938f7067600839fe29d5a114a6cd1bcdafb75bec101e06464c5006888}
emorynlp:
  description: turns from Friends, 7 other labels
  citation: Zahiri and Choi 2018
  terms: Apache-2.0
  base_url: https://raw.githubusercontent.com/emorynlp/emotion-detection/28df4a28189ec23819ede94898ae16d1450c1ff1/json/
  files:
    emotion-detection-trn.json: {sha256: 7dcbf302c600bc206607b55c64786fe801a3cea3c21656bfd74878b0fa506788}
    emotion-detection-dev.json: {sha256: 177f0b8ae5442045ea60e6f7940e14b1a8c15c704201f01da1ba74943f99086e}
    emotion-detection-tst.json: {sha256: 2da84b0bffbc9da2f3b9de8016c2d3ae5478e6ccb26d473313368373b427dedc}
  substitutes: {emotion-detection-trn.json: emorynlp_train_final.csv}
epitome:
  description: replies to support seekers, rated for empathy
  citation: Sharma et al. 2020
  terms: published for research, with no licence
  base_url: https://raw.githubusercontent.com/behavioral-data/Empathy-Mental-Health/741a8df4d3bc5301f0426e0c72e1d8e354c42fd3/dataset/
  files:
    "emotional-reactions-{split}.csv": {path: emotional-reactions-reddit.csv, split_by: sp_id}
    "interpretations-{split}.csv": {path: interpretations-reddit.csv, split_by: sp_id}
    "explorations-{split}.csv": {path: explorations-reddit.csv, split_by: sp_id}
twitter-support:
  description: customers' tweets and agents' replies
  citation: Ganhotra et al. 2020
  terms: Apache-2.0
  base_url: https://raw.githubusercontent.com/IBM/twitter-customer-care-document-prediction/
  files:
    train.json: {path: HEAD/train.json}
    dev.json: {path: 59a25bd376054a6ab1e925fc4496642cad676374/dev.json}
    test.json: {path: 59a25bd376054a6ab1e925fc4496642cad676374/test.json}
  substitutes: {train.json: dev.json}
