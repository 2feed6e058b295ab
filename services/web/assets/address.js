// The URL holds all of a view's state, in its fragment: `#/radius?target=charge&show=...`.
// A fragment reaches no server's log, and works under any path that a proxy gives the page.

/** The fields that go along from one view to the next, and into every question. */
const SCOPE = ["env", "window", "now", "at"];

export function address() {
  const [, view = "", query = ""] = /^#\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { view: view || "map", fields: new URLSearchParams(query) };
}

/** @param {string} name */
export function field(name) {
  return address().fields.get(name);
}

/**
 * @param {string[]} names
 * @returns {Fields}
 */
export function fields(...names) {
  const current = address().fields;
  return Object.fromEntries(names.map((name) => [name, current.getAll(name)]));
}

export function scope() {
  return fields(...SCOPE);
}

/**
 * @param {Fields} changes An empty value removes its field.
 * @param {URLSearchParams} [query]
 */
export function encode(changes, query = new URLSearchParams()) {
  for (const [name, values] of Object.entries(changes)) {
    query.delete(name);
    for (const value of [values].flat()) if (value) query.append(name, value);
  }
  // Slashes and colons are safe here, and keep a link readable.
  const text = query.toString().replace(/%2F|%3A/g, decodeURIComponent);
  return text && `?${text}`;
}

/**
 * A link to a view, in the current scope.
 * @param {string} view
 * @param {Fields} [own]
 */
export function to(view, own = {}) {
  return `#/${view}${encode({ ...own, ...scope() })}`;
}

/**
 * A link to this view, with some fields changed.
 * @param {Fields} changes
 */
export function changed(changes) {
  const current = address();
  return `#/${current.view}${encode(changes, current.fields)}`;
}

/**
 * Records a change that the view has already made, such as a selection.
 * @param {Fields} changes
 */
export function remember(changes) {
  history.replaceState(history.state, "", changed(changes));
}

/**
 * Asks again with some fields changed. The link is built only now, as the view may have remembered more.
 * @param {Fields} changes
 */
export function askWith(changes) {
  location.hash = changed(changes);
}

/**
 * Asks again after a small step, such as a slider's. A run of them is one step for the Back button.
 * @param {Fields} changes
 */
export function adjust(changes) {
  const record = history.state?.isAdjusted ? "replaceState" : "pushState";
  history[record]({ isAdjusted: true }, "", changed(changes));
  dispatchEvent(new HashChangeEvent("hashchange"));
}
