// Builds elements. Strings only ever become text nodes, so a name from code or a span cannot be markup.

/** A word this long may wrap after any of its slashes, dots and underscores. */
const LONG_WORD = /\S{18}/;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | boolean | null | undefined | ((event: any) => unknown)>} [attributes]
 *   A function listens for the event of its name. False and absent values set nothing.
 * @param {Content[]} content
 */
export function h(tag, attributes = {}, ...content) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value || value === "") element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, content);
}

/**
 * Replaces an element's children.
 * @template {Element} T
 * @param {T} element
 * @param {Content[]} content
 */
export function fill(element, ...content) {
  element.replaceChildren(...nodes(content));
  return element;
}

/**
 * @param {Content} content
 * @returns {(Node | string)[]}
 */
function nodes(content) {
  if (Array.isArray(content)) return content.flatMap(nodes);
  if (typeof content !== "string") return content ? [content] : [];
  // These would reorder or hide the text around them.
  return [
    content.replace(/[\u202a-\u202e\u2066-\u2069]/g, (mark) => `\\u{${mark.charCodeAt(0).toString(16)}}`),
  ];
}

/**
 * Lets long names wrap between their parts, so that none is cut in the middle of a word.
 * @template {Element} T
 * @param {T} element
 */
export function allowWraps(element) {
  for (const child of [...element.childNodes]) {
    if (child instanceof Element && !child.matches(".trace, .tag")) allowWraps(child);
    if (!(child instanceof Text) || !LONG_WORD.test(child.data)) continue;
    const parts = child.data.split(/(?<=[^\s/][/._])(?=[^\d/._])/);
    child.replaceWith(...parts.flatMap((part, at) => (at > 0 ? [h("wbr"), part] : [part])));
  }
  return element;
}

/**
 * Runs a change that may replace the focused element, and focuses its successor: the one with the same `data-key`.
 * @param {() => void} change
 * @returns {boolean} Whether something still has the focus.
 */
export function keepingFocus(change) {
  const key = document.activeElement?.getAttribute("data-key");
  change();
  const successor = key && document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (successor instanceof HTMLElement || successor instanceof SVGElement)
    successor.focus({ preventScroll: true });
  return document.activeElement !== document.body;
}

/**
 * Tells a screen reader.
 * @param {string} text
 */
export function announce(text) {
  const announcer = document.getElementById("announcer");
  if (announcer) fill(announcer, text);
}

/**
 * @param {string} label
 * @param {() => string} text
 */
export function copyButton(label, text) {
  const button = h("button", { type: "button", click: copy }, label);
  async function copy() {
    try {
      await navigator.clipboard.writeText(text());
    } catch {
      // A page on plain HTTP has no clipboard.
      prompt("Copy this:", text());
      return;
    }
    fill(button, "Copied");
    announce("Copied");
    setTimeout(() => fill(button, label), 1500);
  }
  return button;
}
