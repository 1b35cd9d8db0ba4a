"""Credentials go to the app's own origins, and to no other."""

import ssl
import subprocess
from base64 import b64encode

import httpx
import pytest

from recallwright.app.http import build_request, open_client
from recallwright.app.personas import Identities
from recallwright.config.contract import Request
from recallwright.config.loading import build_config
from recallwright.core.errors import RecallwrightError
from tests.origins import origin

TOKEN, BASIC = "planted-token", b64encode(b"ana:planted-password").decode()
USE = {"extraHTTPHeaders": {"X-Key": TOKEN}, "httpCredentials": {"username": "ana", "password": "planted-password"}}
REQUESTS = """async ([other, listed]) => {
  const ended = (thing) => new Promise((resolve) => { thing.onload = thing.onerror = thing.onmessage = resolve; });
  const added = (tag, src) => ended(document.body.appendChild(Object.assign(document.createElement(tag), { src })));
  const socket = (url) => ended(new WebSocket(url.replace("http", "ws")));
  await Promise.all([
    added("img", `/go?${other}/redirected`),
    added("img", `${other}/go?${location.origin}/returned`),
    added("img", `${listed}/image`),
    added("iframe", `${other}/frame`),
    added("iframe", `${other}/locked`),
    added("iframe", "/locked"),
    socket(`${location.origin}/socket`),
    socket(`${other}/socket`),
    ended(new Worker("/worker.js")),
  ]);
  return (await fetch(`${other}/fetched`)).status;
}"""


@pytest.fixture
def servers():
    with origin() as app, origin() as other, origin() as listed:
        yield app, other, listed


@pytest.fixture
def config(servers, tmp_path):
    app, _, listed = servers
    data = {"use": USE | {"baseURL": app.url, "origins": [listed.url]}, "chat": {"input": "#q"}, "goldsets": ["g"]}
    return build_config(data, tmp_path / "playwright.config.json")


def test_a_page_reaches_other_origins_without_the_credentials(servers, config, browser):
    app, other, listed = servers
    app.pages["/worker.js"] = f"Promise.all([fetch('/work'), fetch('{other.url}/work')]).finally(() => postMessage(1))"
    other.pages["/frame"] = "<img src=/framed>"
    identities = Identities(config, lambda: browser)
    with identities.new_context(identities.context_args(None)) as context:
        page = context.new_page()
        page.goto("/")
        assert page.evaluate(REQUESTS, [other.url, listed.url]) == 200
    assert other.paths_with() == {"/redirected", "/go", "/frame", "/framed", "/locked", "/work", "/fetched"}
    assert other.paths_with(TOKEN) | other.paths_with(BASIC) | other.paths_with("x-key") == set()
    assert app.paths_with(TOKEN) >= {"/", "/returned", "/socket", "/work"}
    assert app.paths_with(BASIC) >= {"/locked"}
    assert listed.paths_with(TOKEN) == {"/image"}


def send(config, url, **headers):
    with open_client(config, None) as client:
        client.send(build_request(client, config, Request(url=url, headers=headers), {}))


def test_a_redirect_takes_headers_only_to_the_apps_origins(servers, config):
    app, other, listed = servers
    send(config, f"/go?{other.url}/go?{listed.url}/end", own="own-key")
    for secret in (TOKEN, BASIC, "own-key"):
        assert [each.paths_with(secret) for each in (app, other, listed)] == [{"/go"}, set(), {"/end"}]


def test_another_service_gets_its_own_headers_and_not_the_apps(servers, config):
    _, other, _ = servers
    send(config, f"{other.url}/embed", Authorization="own-key")
    assert [other.paths_with(secret) for secret in ("own-key", TOKEN, BASIC)] == [{"/embed"}, set(), set()]


def test_the_apps_origins_are_those_of_its_page_its_api_and_its_logins(tmp_path):
    data = {
        "use": {"baseURL": "http://ana@App.test:80/chat"},
        "chat": {"input": "#q"},
        "api": {"url": "https://api.test:443/search"},
        "personas": {"hr": {"login": {"path": "http://sso.test:8443/"}}},
        "contract": {"url": "https://elsewhere.test/meta"},
        "goldsets": ["gold.json"],
    }
    origins = build_config(data, tmp_path / "playwright.config.json").origins
    assert origins == {"http://app.test", "https://app.test", "https://api.test", "http://sso.test:8443"}


def test_a_local_apps_certificate_is_trusted_once_the_environment_names_it(tmp_path, monkeypatch):
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key -out certificate"
    options = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command.split(), *options], cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "certificate", tmp_path / "key")
    with origin(tls) as app:
        config = build_config({"use": {"baseURL": app.url}, "api": {"url": "/"}, "goldsets": ["g"]}, tmp_path / "c")
        with pytest.raises(httpx.ConnectError, match="CERTIFICATE"):
            send(config, "/refused")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "certificate"))
        send(config, "/trusted")
        assert app.paths_with() == {"/trusted"}
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent"))
        with pytest.raises(RecallwrightError, match="SSL_CERT_FILE"):
            send(config, "/")
