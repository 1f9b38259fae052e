// Starts the one-file map that engine/mapping/offline.py writes.

import { element } from "./elements.js";
import { Explorer } from "./explorer.js";
import { full } from "./numbers.js";
import { unpack } from "./packet.js";

const TYPING_PAUSE = 150; // ms

async function embedded(id) {
  const binary = atob(document.getElementById(id).textContent);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

const [plotly, packet] = await Promise.all(["plotly", "packet"].map(embedded));
document.head.append(element("script", {}, new TextDecoder().decode(plotly)));

const { header, arrays } = unpack(packet);
const explorer = new Explorer(window.Plotly);
document.querySelector("main").append(explorer.element);
explorer.show(header, arrays);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => explorer.stage.update());

const folded = (text) => text.normalize("NFKC").toLowerCase();
let texts = null, pause = 0;

function find(query) {
  texts ??= folded(new TextDecoder().decode(arrays.texts)).split("\0");
  const words = folded(query).split(/\s+/).filter(Boolean);
  const rows = explorer.scene.shownRows.filter((row) => words.length && words.every((word) => texts[row].includes(word)));
  document.querySelector("output").textContent = words.length ? `${full(rows.length)} found` : "";
  explorer.light("found", rows, true);
}

document.querySelector("header input").addEventListener("input", ({ target }) => {
  clearTimeout(pause);
  pause = setTimeout(() => find(target.value), TYPING_PAUSE);
});
