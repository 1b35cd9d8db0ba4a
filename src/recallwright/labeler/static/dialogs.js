/** The dialogs that ask before an action. */

import { $, count, element } from "./dom.js";
import { edit, nameOf } from "./editing.js";
import { openRow, rowsOf, say, state } from "./state.js";
import { inTurn } from "./sync.js";

/** Opens a dialog, and calls `answer` with the value of the button that was pressed, unless that was Cancel. */
function askWith(id, answer) {
  $(id).querySelector("form").onsubmit = ({ submitter }) => {
    if (submitter.value) answer(submitter.value);
  };
  $(id).showModal();
}

export function chooseLabel(labels, answer) {
  const button = (label, index) =>
    element(
      "button",
      { value: label.key, dir: "auto" },
      element("kbd", {}, `${index + 1}`),
      ` ${nameOf(label)} `,
      element("span", { className: "quiet" }, label.found ? `found at rank ${label.rank}` : "missing"),
    );
  $("choices").replaceChildren(...labels.map(button));
  $("choosing").onkeydown = (event) => {
    if (!/^[1-9]$/.test(event.key)) return;
    event.stopPropagation();
    $("choices").children[event.key - 1]?.click();
  };
  askWith("choosing", answer);
}

export function offerQuarantine() {
  const { open } = state;
  const { quarantine, basis } = openRow();
  const shown = open.unsavedQuarantine ?? quarantine;
  $("quarantine-reason").value = shown?.reason ?? "";
  $("quarantine-until").value = shown?.until ?? "";
  $("quarantine-until").min = new Date().toLocaleDateString("sv"); // Swedish dates are ISO's.
  $("quarantine-end").hidden = !quarantine;
  askWith("quarantining", (choice) => {
    const [reason, until] = [$("quarantine-reason").value, $("quarantine-until").value];
    const keep = () => (open.unsavedQuarantine = { reason, until });
    open.unsavedQuarantine = null;
    if (choice === "end") edit({ type: "set", quarantine: null }, "Ended the quarantine.", { open, basis });
    else {
      const action = { type: "set", quarantine: { by: state.overview.by, reason, until } };
      edit(action, `Quarantined until ${until}.`, { open, basis, typed: reason, keep });
    }
  });
}

export function offerFreeze(freeze) {
  inTurn(() => {
    const drafts = rowsOf("gold").filter((row) => row.state !== "frozen").length;
    const queued = rowsOf("queue").length;
    if (!drafts) return say("There is no draft to freeze.");
    const altered = rowsOf("gold").filter((row) => row.state === "altered");
    const names = altered.slice(0, 10).map((row) => row.id).join(", ");
    $("freezing-text").textContent =
      `This freezes ${count(drafts, "draft")}. A run refuses a frozen query that is then edited by hand; ` +
      "one edited here becomes a draft again." +
      (names ? ` This also accepts ${count(altered.length, "edit")} by hand since the last freeze: ${names}.` : "") +
      (queued ? ` ${count(queued, "question stays", "questions stay")} in the queue.` : "");
    askWith("freezing", freeze);
  });
}
