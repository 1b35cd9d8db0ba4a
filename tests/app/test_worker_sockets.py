"""A WebSocket's handshake carries the extra headers, so nothing in a page may open one to another origin."""

from recallwright.app.personas import Identities
from recallwright.config.loading import build_config
from tests.origins import origin

TOKEN = "planted-token"
OPENS = """const opened = (name) => Promise.all(ORIGINS.map((each) => new Promise((resolve) => {
  new WebSocket(`${each.replace("http", "ws")}/${name}`).onerror = resolve;
})));"""
STARTS = """async (opens) => {
  const heard = (thing) => new Promise((resolve) => { thing.onmessage = resolve; });
  const blob = URL.createObjectURL(new Blob([`${opens} opened("blob").then(() => postMessage(1))`]));
  await Promise.all([
    told,
    eval(`${opens} opened("page")`),
    heard(new Worker("/worker.js")),
    heard(new Worker(blob)),
    heard(new Worker("/worker.js", { type: "module" })),
    navigator.serviceWorker.register("/service.js").then(() => navigator.serviceWorker.ready),
    heard(new SharedWorker("/shared.js").port),
  ]);
}"""


def test_workers_open_sockets_only_to_the_app(browser, tmp_path):
    with origin() as app, origin() as other:
        opens = OPENS.replace("ORIGINS", str([app.url, other.url]))
        other.pages["/frame"] = f"<script>{opens} opened('frame').then(() => parent.postMessage(1, '*'))</script>"
        app.pages["/"] = f"<script>told = new Promise((end) => onmessage = end)</script><iframe src={other.url}/frame>"
        app.pages["/worker.js"] = f"{opens} opened('worker').then(() => postMessage(1))"
        app.pages["/shared.js"] = f"{opens} onconnect = (it) => opened('shared').then(() => it.ports[0].postMessage(1))"
        app.pages["/service.js"] = f"{opens} oninstall = (it) => it.waitUntil(opened('service'))"
        use = {"baseURL": app.url, "extraHTTPHeaders": {"X-Key": TOKEN}}
        config = build_config({"use": use, "chat": {"input": "#q"}, "goldsets": ["g"]}, tmp_path / "config.json")
        identities = Identities(config, lambda: browser, lambda: {"bypass_csp": True})
        with identities.new_context(identities.context_args(None)) as context:
            page = context.new_page()
            page.goto("/")
            page.evaluate(STARTS, opens)
    assert other.paths_with(TOKEN) == set()
    assert app.paths_with(TOKEN) >= {"/page", "/worker", "/blob"}
