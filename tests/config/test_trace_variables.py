"""The variables that `webServer` sets send an app's spans to the gate, and nowhere else."""

from urllib.parse import urlsplit
from urllib.request import proxy_bypass_environment

import pytest

from recallwright.app.server_process import past_proxy
from recallwright.config.traces import Traces

PROXY = {"HTTP_PROXY": "http://proxy.test:3128"}


def test_every_endpoint_is_the_receiver_without_a_path_which_javas_grpc_exporter_refuses():
    variables = Traces(listen="0.0.0.0:4400").app_environment()
    urls = {name: urlsplit(value)[1:3] for name, value in variables.items() if "://" in value}
    assert set(urls.values()) == {("127.0.0.1:4400", "")}
    assert "TRACELOOP_BASE_URL" in urls


@pytest.mark.parametrize("name", ["no_proxy", "NO_PROXY"])
@pytest.mark.parametrize("own", ["no_proxy", "NO_PROXY"])
def test_spans_pass_the_proxy_by_as_the_teams_own_hosts_still_do(own, name):
    hosts = {"no": past_proxy(PROXY | {own: "wiki.test"}, Traces().listen)[name]}
    bypassed = [bool(proxy_bypass_environment(host, hosts)) for host in ("127.0.0.1:4318", "wiki.test", "model.test")]
    assert bypassed == [True, True, False]


@pytest.mark.parametrize("environment", [{}, PROXY | {"NO_PROXY": "*"}])
def test_an_app_that_uses_no_proxy_is_left_as_it_is(environment):
    assert past_proxy(environment, Traces().listen) == {}
