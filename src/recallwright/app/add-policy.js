// Gives a document a content security policy, which its blob workers inherit. The policy outlasts its element.
({ origins, own, foreign }) => {
  const content = origins.includes(self.origin) ? own : foreign;
  const meta = Object.assign(document.createElement("meta"), { httpEquiv: "Content-Security-Policy", content });
  if (document.head) return document.head.appendChild(meta).remove();
  // A policy counts only inside the head, and the parser has yet to make one.
  const root = document.appendChild(document.createElement("html"));
  root.appendChild(document.createElement("head")).append(meta);
  root.remove();
}
