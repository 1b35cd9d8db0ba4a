"""Sends calls to `models.upstream`, and nowhere else."""

from collections.abc import Iterable

import httpx

from recallwright.gateway.call import Call

# These belong to one connection, or describe bytes that are decoded on the way.
_OF_ONE_HOP = {"connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "content-length"}
_NOT_SENT = _OF_ONE_HOP | {"host", "expect", "accept-encoding", "proxy-authorization", "proxy-connection"}
_NOT_RETURNED = _OF_ONE_HOP | {"content-encoding", "date", "server", "alt-svc"}
_NO_PROXY = ("all://127.0.0.1", "all://localhost", "all://[::1]")
_TIMEOUT = httpx.Timeout(600, connect=10)


class Upstream:
    def __init__(self, url: str) -> None:
        self._url = httpx.URL(url)
        self.name = self._url.netloc.decode()
        """This holds no credential, as the URL may."""
        self._client = httpx.AsyncClient(
            limits=httpx.Limits(max_connections=None),
            mounts=dict.fromkeys(_NO_PROXY),
            # Reading the trusted certificates is slow, and a plain HTTP upstream is never asked for one.
            verify=self._url.scheme != "http",
        )

    async def send(self, call: Call) -> httpx.Response:
        """Gives the response as soon as it has begun. A redirect is not followed."""
        base, _, own_query = self._url.raw_path.decode().partition("?")
        query = "&".join(filter(None, [own_query, call.query]))
        url = self._url.copy_with(raw_path=f"{base.rstrip('/')}{call.path}{'?' * bool(query)}{query}".encode())
        headers = {name: value for name, value in call.headers.items() if name not in _NOT_SENT}
        # A request of the client's own making would carry the cookies of earlier replies.
        request = httpx.Request(
            call.method,
            url,
            headers=httpx.Headers(headers, encoding="latin-1"),
            content=call.body,
            extensions={"timeout": _TIMEOUT.as_dict()},
        )
        return await self._client.send(request, stream=True)

    async def close(self) -> None:
        await self._client.aclose()


def returned_headers(response: httpx.Response) -> Iterable[tuple[bytes, bytes]]:
    return [(name.lower(), value) for name, value in response.headers.raw if name.lower().decode() not in _NOT_RETURNED]
