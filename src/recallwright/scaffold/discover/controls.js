// Finds controls by what they look like, and gives the selectors that might name each, likeliest to last first.
({ wanted, box, most }) => {
  const inside = (root) =>
    [...root.querySelectorAll("*")].flatMap((each) => [each, ...(each.shadowRoot ? inside(each.shadowRoot) : [])]);
  const isShown = (each) =>
    each.checkVisibility({ visibilityProperty: true }) &&
    each.getBoundingClientRect().height > 1 &&
    !each.closest("[aria-hidden=true]");
  const shown = (selector) => inside(document).filter((each) => each.matches(selector) && isShown(each));
  const parentOf = (each) => each.parentElement ?? each.getRootNode().host;
  const ancestors = (each) => (parentOf(each) ? [parentOf(each), ...ancestors(parentOf(each))] : []);

  const NAMING = ["data-testid", "data-test", "name", "aria-label", "title", "placeholder"];
  const captionOf = (each) => (each.matches("a, button, [role=button], [role=tab]") ? each.textContent.trim() : "");
  // This is what a person would call the control.
  const labelOf = (each) =>
    [
      each.getAttribute("aria-label"),
      captionOf(each).replace(/[^\p{L}\p{N}&]+/gu, " "),
      each.labels?.[0]?.textContent,
      each.getAttribute("title"),
      each.getAttribute("placeholder"),
    ]
      .map((text) => text?.trim())
      .find(Boolean) ?? "";
  const wordsOf = (each) =>
    [...["id", "class", "value", ...NAMING].map((name) => each.getAttribute(name) ?? ""), captionOf(each), labelOf(each)]
      .join(" ")
      .replace(/([a-z])([A-Z])/g, "$1 $2")
      .replace(/[_-]/g, " ");

  // Frameworks number their elements anew with each build or render.
  const isStable = (name) => /^[a-z][\w-]*$/i.test(name) && !/\d{2}|[_-]\d|^radix/.test(name);

  function ownSelectors(each) {
    const tag = each.localName;
    const having = (names) =>
      names
        .filter((name) => each.getAttribute(name))
        .map((name) => `${tag}[${name}='${each.getAttribute(name).replace(/['\\]/g, "\\$&")}']`)
        .filter((selector) => !selector.includes("\n"));
    const classes = [...each.classList].filter((name) => isStable(name) && /send|submit|chat|input|prompt/i.test(name));
    return [
      ...(isStable(each.id) ? [`#${each.id}`] : []),
      ...having(NAMING),
      ...classes.map((name) => `${tag}.${name}`),
      ...(each.matches("[role=tab]") ? [`role=tab[name=${JSON.stringify(captionOf(each))}]`] : []),
      ...(["entrance", "control", "disabled"].includes(wanted) ? [] : having(["type", "contenteditable"])),
      ...(captionOf(each) ? [`${tag}:has-text(${JSON.stringify(captionOf(each).replace(/\s+/g, " "))})`] : []),
      tag,
    ];
  }

  function selectorsOf(each) {
    const scopes = ancestors(each).flatMap((up) => (isStable(up.id) ? `#${up.id}` : up.matches("form") ? "form" : []));
    const own = ownSelectors(each);
    const nth = inside(document).filter((other) => other.localName === each.localName);
    return [
      ...own.slice(0, -1),
      ...scopes.slice(0, 2).flatMap((scope) => own.map((selector) => `${scope} ${selector}`)),
      each.localName,
      `${each.localName} >> nth=${nth.indexOf(each)}`,
    ];
  }

  const BUTTONS = "button, [role=button], input[type=submit], input[type=button]";
  const LINES = "input:not([type]), input[type=text], input[type=search]";
  const stepsToBox = (each) => ancestors(box).findIndex((up) => ancestors(each).includes(up));
  const isSubmit = (each) => each.type === "submit" && each.form && each.form === box.closest("form");

  // A control is tried as a way to the chat only if its whole label says so, or it is a tab.
  const OPENS_CHAT = new RegExp(
    "^(((open|start|begin|launch|show|try|enter|go to) )?((a|the|our|new|ai|live|help|support|docs?|documents?) )*" +
      "(chat ?(bot|ting)?|assistant|conversation|copilot|q ?& ?a)( now)?|(ask|chat with|talk to)\\b.*)$",
    "i",
  );
  const ASKING_TAB = /^(retriev(e|al)( test(ing)?)?|query|playground)$/i;
  const ENTERS = /^(get started|enter|(open|launch|enter)( the)? app|(get |need )?help|support)$/i;
  const CHANGES_DATA =
    /\b(delet|remov|clear|reset|eras|wip|purg|archiv|sav|submit|send|upload|(re)?index|buy|pay|subscrib|confirm|accept|agree|(log|sign) ?out)(e|es|ing)?\b/i;
  const staysHere = (each) => !each.href || (each.origin === location.origin && !each.target && !each.download);
  const isHarmless = (each) =>
    !(each.form && each.type === "submit") &&
    !each.disabled &&
    staysHere(each) &&
    !CHANGES_DATA.test(`${labelOf(each)} ${captionOf(each)} ${each.id} ${each.pathname ?? ""}`.replace(/[_-]/g, " "));
  const CLEARS = /^(clear( (this |the )?(chat|conversation))?|start over)$/i;

  // Each gives the elements to consider, and their points. Only more than 0 will do.
  const kinds = {
    input: () => [
      shown(`textarea, [contenteditable]:not([contenteditable=false]), ${LINES}`).filter(
        (each) => !each.disabled && !each.readOnly,
      ),
      (each) =>
        (each.matches("input") ? 2 : 4) +
        (/\b(chat|message|question|ask|prompt|query)/i.test(wordsOf(each)) ? 3 : 0) -
        (/\b(search|filter|system|feedback)/i.test(wordsOf(each)) ? 1.5 : 0) -
        (/\b(e ?mail|user ?name|login|api key|(your|leave|send|give) feedback|comment|newsletter)/i.test(wordsOf(each)) ? 9 : 0) +
        each.getBoundingClientRect().top / 1e5,
    ],
    send: () => [
      shown(BUTTONS).filter((each) => !/\b(feedback|attach|upload|voice|stop|clear|delete|new)\b/i.test(wordsOf(each))),
      (each) =>
        (/\b(send|submit|ask)\b/i.test(wordsOf(each)) ? 7 : /^(go|search)$/i.test(captionOf(each)) ? 3 : 0) +
        (isSubmit(each) ? (each.hasAttribute("type") ? 7 : 4) : 0) -
        stepsToBox(each),
    ],
    disabled: () => [
      shown(BUTTONS).filter((each) => each.disabled && labelOf(each) && !CHANGES_DATA.test(labelOf(each))),
      (each) => 99 - stepsToBox(each),
    ],
    newChat: () => [
      shown(`a, ${BUTTONS}`),
      (each) =>
        /\bnew (chat|conversation|thread)\b/i.test(wordsOf(each))
          ? 1 + 1 / (1 + captionOf(each).length)
          : Number(CLEARS.test(labelOf(each))),
    ],
    entrance: () => [
      shown(`a, [role=tab], ${BUTTONS}`).filter((each) => each.ariaSelected !== "true" && isHarmless(each)),
      (each) =>
        4 * OPENS_CHAT.test(labelOf(each)) +
        2 * ENTERS.test(labelOf(each)) +
        (each.matches("[role=tab]") ? 1 + 2 * ASKING_TAB.test(labelOf(each)) : 0),
    ],
    control: () => [shown(`a, [role=tab], select, textarea, ${LINES}, ${BUTTONS}`), (each) => 2 - each.matches("a")],
    password: () => [shown("input[type=password]"), () => 1],
    username: () => [shown(`input[type=email], ${LINES}`), (each) => 99 - stepsToBox(each)],
  };

  const [elements, pointsOf] = kinds[wanted]();
  return elements
    .map((element) => ({ element, points: pointsOf(element) }))
    .filter(({ points }) => points > 0)
    .sort((a, b) => b.points - a.points)
    .slice(0, most)
    .map((found) => ({ ...found, caption: labelOf(found.element), selectors: selectorsOf(found.element) }));
}
