"""The waits are recorded instead of slept."""

import pytest
from dspy import lm15

from emotune.core.errors import ProviderDown
from emotune.lm.client.outages import tolerate_outages
from emotune.lm.client.provider_state import get_provider_state
from emotune.lm.client.retries import MAX_ATTEMPTS
from emotune.lm.models import make_lm
from tests.fakes import FakeServer, create_scripted_lm
from tests.lm.helpers import query_labels

OVERLOAD_ERROR = lm15.ServerError("busy", status=529)


@pytest.fixture
def waits(monkeypatch):
    recorded_seconds = []

    async def record_wait(seconds):
        recorded_seconds.append(seconds)

    monkeypatch.setattr("emotune.lm.client.failures.INITIAL_BACKOFF_SECONDS", 0.25)
    monkeypatch.setattr("emotune.lm.execution.sleep", record_wait)
    return recorded_seconds


def test_three_minutes_of_overload_fail_no_row(waits, capsys):
    lm = create_scripted_lm(lambda prompt: OVERLOAD_ERROR if sum(waits) < 180 else "joy")
    assert query_labels(lm, "Hm.")[0].label == "joy"
    assert capsys.readouterr().err.count("is overloaded. Retrying") == 1
    assert max(waits) < 60 and get_provider_state(lm).circuit_breaker.outage_cause is None


def test_brief_overload_prints_nothing(waits, capsys):
    assert query_labels(create_scripted_lm([OVERLOAD_ERROR, "joy"]), "Hm.")[0].label == "joy"
    assert "overloaded" not in capsys.readouterr().err


@pytest.mark.parametrize("status_code", ["503", "529"])
def test_lasting_overload_stops_job_without_blaming_options(waits, status_code):
    with (
        FakeServer("joy", failure_rate=1, faults=[status_code]) as server,
        pytest.raises(ProviderDown) as error,
    ):
        query_labels(make_lm("openai/m", server.url), "Hm.")
    assert str(error.value).endswith("the provider is overloaded. Run again later.")
    assert 210 < sum(waits) < 360


def test_caller_with_fallback_does_not_wait_for_overload(waits):
    with tolerate_outages(True):
        [choice] = query_labels(create_scripted_lm(OVERLOAD_ERROR), "Hm.")
    assert (choice.error, choice.calls) == ("LM: the provider is overloaded", MAX_ATTEMPTS)
    assert sum(waits) < 6
