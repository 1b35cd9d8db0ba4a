// New chat, type and send in one round trip. Without `input`, it only begins the turn, and a page object sends.
// Gives null, or what kept it from sending: "control" where the page is not plainly ready, and "request" where New chat
// made one, which has to be waited for.
async ({ input, send, newChat, text, turn }) => {
  const tick = () =>
    new Promise((resolve) => {
      const channel = new MessageChannel();
      channel.port1.onmessage = resolve;
      channel.port2.postMessage(null);
    });

  // Playwright's own kinds of selector are not CSS, and throw here.
  const only = (selector) => {
    try {
      const [element, another] = document.querySelectorAll(selector);
      return another ? null : element;
    } catch {
      return null;
    }
  };

  // An animation may cover a control for a moment.
  const usable = async (selector) => {
    for (let looks = 0; looks < 15; looks++) {
      const element = only(selector);
      if (element && window.__recallwright.canBeUsed(element)) return element;
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
    return null;
  };

  if (newChat) {
    window.__recallwright.stop();
    await tick();
    const control = await usable(newChat);
    if (!control) return "control";
    const sentBefore = window.__recallwright.sentSoFar();
    control.click();
    await tick();
    if (window.__recallwright.sentSoFar() > sentBefore) return "request";
  }
  if (!input) {
    window.__recallwright.begin(turn);
    return null;
  }
  const box = await usable(input);
  if (!(box instanceof HTMLTextAreaElement || box instanceof HTMLInputElement)) return "control";
  // React notices only a value that goes through the prototype's setter.
  Object.getOwnPropertyDescriptor(Object.getPrototypeOf(box), "value").set.call(box, text);
  box.dispatchEvent(new InputEvent("input", { bubbles: true, inputType: "insertText", data: text }));
  await tick();
  const button = send && (await usable(send));
  if (send && !button) return "control";

  window.__recallwright.begin(turn);
  if (button) {
    button.click();
  } else {
    const enter = { key: "Enter", code: "Enter", keyCode: 13, which: 13, bubbles: true, cancelable: true };
    const press = (type) => box.dispatchEvent(new KeyboardEvent(type, enter));
    if (press("keydown") && press("keypress") && box instanceof HTMLInputElement) box.form?.requestSubmit();
    press("keyup");
  }
  return null;
}
