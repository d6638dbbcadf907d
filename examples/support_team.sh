#!/bin/sh
# Draft a reply in the voice of the team's past replies, with no promise beyond its guidelines.
# For a whole inbox, pass a file and -o drafts.csv instead of --text.
set -e
data="$(dirname "$0")"

emotune reply --text "My kettle arrived cracked, and I need it for the weekend." \
  --examples "$data/past_replies.csv" --guidelines "$data/guidelines.md"
