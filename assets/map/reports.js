// Telling Python what the analyst did, until Python says that it has heard.
//
// A report is lost if the connection is down, and a restarted server ignores the first one that it gets.

const WAITS = [8000, 16000, 32000]; // ms. Sending again restarts a slow rerun, so each wait is longer.

export class Reports {
  /** Set by the owner: Streamlit's function for sending an event. */
  trigger = null;
  #open = new Map();
  #tab = null;

  /** `element` is the map: once it has left the page, there is nobody to tell. */
  constructor(element) {
    this.element = element;
  }

  send(event, value) {
    this.#attempt(event, { ...value, id: Math.random().toString(36).slice(2) }, 0);
  }

  #attempt(event, report, failures) {
    this.close(event);
    if (failures === WAITS.length || !this.element.isConnected) return;
    const timer = setTimeout(() => this.#attempt(event, report, failures + 1), WAITS[failures]);
    this.#open.set(event, { report, timer });
    this.trigger(event, report);
  }

  close(event) {
    clearTimeout(this.#open.get(event)?.timer);
    this.#open.delete(event);
  }

  /** Call with each packet. A new `tab` means that the server has forgotten this page. */
  greet({ tab, heard }) {
    for (const [event, { report }] of tab === this.#tab ? [] : [...this.#open]) {
      if (heard[event] !== report.id) this.#attempt(event, report, 0);
    }
    this.#tab = tab;
  }

  /** "waiting" if a packet predates our last report, "answered" for the first that does not, else "idle". */
  progress(event, { heard }) {
    if (!this.#open.has(event)) return "idle";
    if (heard[event] !== this.#open.get(event).report.id) return "waiting";
    this.close(event);
    return "answered";
  }
}
