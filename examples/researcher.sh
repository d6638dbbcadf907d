#!/bin/sh
# The support style paper's table, on a few rows. Drop --sample and --pool for all of them, and add --lm for
# a larger model. DATA may name a directory that has the corpora already.
set -e
data="${DATA:-corpora}"

emotune datasets twitter-support --data "$data"
emotune reproduce support-style --data "$data" --sample 2 --pool 20 "$@"
