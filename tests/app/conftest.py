import shlex
import socket
import sys

import pytest


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def files_server(free_port):
    """Gives the command of a server that is quick to start, and that notes each start in a file."""
    return f"echo x >> starts; exec {shlex.quote(sys.executable)} -S -m http.server {free_port} --bind 127.0.0.1"
