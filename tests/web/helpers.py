"""Helpers for the server's tests."""

import threading
import time
from contextlib import contextmanager

from emotune.web.app import create_listener, create_server

TOKEN = "test-token"
AUTHORIZATION = {"Authorization": f"Bearer {TOKEN}"}


def wait_until(condition):
    for _ in range(6000):
        if value := condition():
            return value
        time.sleep(0.01)
    raise AssertionError("`condition` was still false after 60 seconds.")


def upload_file(client, content, **query):
    """Upload `content`, wait until labelling ends, and return the upload's URL path."""
    response = client.post("/files", params=query, content=content)
    assert response.status_code == 202, response.text
    path = f"/files/{response.json()['id']}"
    wait_until(lambda: client.get(path).json()["stage"] in ("done", "failed"))
    return path


@contextmanager
def serve_app(app):
    """Serve `app` on a free loopback port, and yield its URL."""
    with create_listener("127.0.0.1", 0) as listener:
        server, port = create_server(app), listener.getsockname()[1]
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{port}"
        finally:
            server.should_exit = True
            thread.join()
