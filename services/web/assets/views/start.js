// Where a radius starts: a search, or a pasted diff.

import { to } from "../address.js";
import { MAX_DIFF_BYTES, pack } from "../diff.js";
import { fill, h } from "../dom.js";
import { heading, panel, prose } from "../parts.js";
import { searchBox } from "../search.js";

/** The last diff, so that going back to mend it loses nothing. */
let pasted = "";

export function start() {
  const complaint = h("span", { class: "alarm", role: "alert", hidden: true });
  const text = h(
    "textarea",
    {
      "aria-label": "A unified diff",
      spellcheck: "false",
      required: true,
      placeholder: "diff --git a/cart.py b/cart.py",
    },
    pasted,
  );
  /** @param {SubmitEvent} event */
  async function submit(event) {
    event.preventDefault();
    pasted = text.value;
    if (new Blob([text.value]).size <= MAX_DIFF_BYTES)
      location.hash = to("radius", { diff: await pack(text.value) });
    else fill(complaint, "This diff is larger than 1 MiB. Use blastline impact --diff.").hidden = false;
  }
  const form = h(
    "form",
    { class: "step", submit },
    text,
    h("div", { class: "controls" }, h("button", { class: "primary" }, "Show its radius"), complaint),
  );
  return h(
    "div",
    { class: "start" },
    heading("What breaks if I change this?", "Name a symbol, an endpoint, a service, a file or a path:LINE."),
    searchBox("Search the code and the traces", "radius"),
    panel(
      "Or paste a diff",
      prose("From `git diff`, against the indexed commit. The result's link carries the diff."),
      form,
    ),
  );
}
