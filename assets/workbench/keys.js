// Ctrl+Z and Ctrl+Shift+Z press Undo and Redo. Streamlit's own shortcuts would print the keys on the buttons.

const TEXT_FIELD = "textarea, [contenteditable], input:not([type=range], [type=checkbox], [type=radio])";

function press(event) {
  if (!(event.ctrlKey || event.metaKey) || event.altKey || event.repeat) return;
  // On a Cyrillic or Greek keyboard the letter differs, and the key's place counts.
  const letter = /^[a-z]$/i.test(event.key) ? event.key.toLowerCase() : event.code.replace("Key", "").toLowerCase();
  const name = { z: event.shiftKey ? "redo" : "undo", y: event.ctrlKey && "redo" }[letter];
  if (!name || event.composedPath()[0].matches?.(TEXT_FIELD) || document.querySelector("[data-testid=stDialog]")) return;
  event.preventDefault();
  document.querySelector(`.st-key-${name} button`)?.click();
}

// dashboard.css starts this animation on a dialog's first field, which is how its arrival can be heard.
function focusFirstField({ animationName, target }) {
  const typing = document.activeElement.matches(`[data-testid=stDialog] :is(${TEXT_FIELD})`);
  if (animationName === "first-field" && !typing) target.focus();
}

export default function () {
  const listening = new AbortController();
  addEventListener("keydown", press, listening);
  addEventListener("animationstart", focusFirstField, listening);
  return () => listening.abort();
}
