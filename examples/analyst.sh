#!/bin/sh
# Half of a survey's answers have labels. Label them all in the same words, and draw a report.
set -e
survey="$(dirname "$0")/survey.csv"

emotune label "$survey" --examples "$survey" -o labelled.csv --force
emotune report labelled.csv --by plan --date-column date -o report.html --force
cat labelled.csv
