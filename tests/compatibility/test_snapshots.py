"""Each method sends the requests, and returns the results, that it did in the release."""

import pytest

from tests.compatibility.comparison import assert_matches, read_fixture
from tests.compatibility.scenarios import PROGRAM_FACTORIES, create_lm, record_run

SNAPSHOTS = read_fixture("snapshots.json")["programs"]
IDENTITIES = read_fixture("identities.json")


@pytest.mark.parametrize("name", SNAPSHOTS)
def test_requests_and_results_match_snapshot(name, provider):
    assert_matches(record_run(PROGRAM_FACTORIES[name](create_lm()), provider), SNAPSHOTS[name])


@pytest.mark.parametrize("name", IDENTITIES)
def test_job_identity_is_unchanged(name):
    """A new identity discards unfinished jobs. It hashes class names and hyperparameter keys."""
    assert PROGRAM_FACTORIES[name](create_lm()).compute_identity() == IDENTITIES[name]
