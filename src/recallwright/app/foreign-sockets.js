// Nothing can take a header off a WebSocket's handshake, so one to another origin fails as if its server were down.
(origins) => {
  // Browsers refuse this port without trying it.
  const REFUSED_PORT = "1";

  window.WebSocket = new Proxy(WebSocket, {
    construct(native, [address, ...rest], subclass) {
      const url = new URL(address, document.baseURI);
      if (!origins.includes(url.origin.replace(/^ws/, "http"))) {
        console.warn(`Recallwright: ${url.origin} is not in use.origins, so its WebSocket stays closed.`);
        url.port = REFUSED_PORT;
      }
      return Reflect.construct(native, [url, ...rest], subclass);
    },
  });
}
