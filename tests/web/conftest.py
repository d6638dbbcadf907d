from contextlib import ExitStack

import pytest
from fastapi.testclient import TestClient

from emotune.core.errors import use_command_line_messages
from emotune.programs.eicl import EICL
from emotune.web.access import AccessPolicy
from emotune.web.app import create_app
from emotune.web.corrections import CorrectionStore
from emotune.web.service import InferenceService
from tests.web.helpers import AUTHORIZATION, TOKEN


@pytest.fixture(autouse=True)
def command_line_messages():
    """The server runs inside `emotune serve`, and the page relies on the option names in its errors."""
    with use_command_line_messages():
        yield


@pytest.fixture
def app_factory(tmp_path):
    """Return a function that builds an application. The default program has `support` labels and no LM."""

    def build_app(program=None, policy=None, request_log=None, **service_options):
        store = CorrectionStore(program or EICL(labels="support", lm="none"), tmp_path / "corrections")
        service = InferenceService(store, **service_options)
        return create_app(service, policy or AccessPolicy(token=TOKEN), request_log)

    return build_app


@pytest.fixture
def client_factory(app_factory):
    """Return a function that takes `app_factory`'s arguments, and creates an authorized in-process client."""
    with ExitStack() as stack:

        def create_client(*arguments, **options):
            app = app_factory(*arguments, **options)
            return stack.enter_context(TestClient(app, "http://localhost:8000", headers=AUTHORIZATION))

        yield create_client
