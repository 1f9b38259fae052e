// Plotly's part: an empty plot over the dots that owns the axes, panning, wheel zoom and the lasso.

const CONFIG = { displayModeBar: false, scrollZoom: true, doubleClick: false, showTips: false, showAxisDragHandles: false };
const RANGES = ["xaxis.range[0]", "xaxis.range[1]", "yaxis.range[0]", "yaxis.range[1]"];

export class Axes {
  #tool = "pan";
  #ready = null;

  constructor(element, Plotly, { onMove, onLasso }) {
    Object.assign(this, { element, Plotly, onMove, onLasso });
  }

  /** Resolves when Plotly answers the pointer. */
  show(view, size) {
    const across = size.width / 2 / view.scale, up = size.height / 2 / view.scale;
    const ranges = [view.x - across, view.x + across, view.y - up, view.y + up];
    this.size = size;
    this.#ready ??= this.#create();
    return this.#change({ ...size, "xaxis.range": ranges.slice(0, 2), "yaxis.range": ranges.slice(2) });
  }

  use(tool) {
    if (tool === this.#tool) return;
    this.#tool = tool;
    if (this.#ready) this.#change({ dragmode: tool });
  }

  async #change(layout) {
    await this.#ready;
    await this.Plotly.relayout(this.element, layout);
  }

  async #create() {
    const axis = { visible: false, type: "linear", range: [0, 1] };
    const layout = {
      ...this.size,
      margin: { l: 0, r: 0, t: 0, b: 0 },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      xaxis: { ...axis },
      yaxis: { ...axis },
      dragmode: this.#tool,
      hovermode: false,
    };
    // Plotly offers its lasso only where there is a trace to select from.
    const trace = { type: "scatter", mode: "markers", x: [0], y: [0], opacity: 0, hoverinfo: "none" };
    await this.Plotly.newPlot(this.element, [trace], layout, CONFIG);
    const moved = (change) => {
      const [left, right, bottom, top] = RANGES.map((name) => change[name]);
      if (!(right > left && top > bottom)) return;
      this.onMove({ x: (left + right) / 2, y: (bottom + top) / 2, scale: this.size.width / (right - left) });
    };
    this.element.on("plotly_relayouting", moved);
    this.element.on("plotly_relayout", moved);
    this.element.on("plotly_selected", (selection) => {
      if (!selection?.lassoPoints) return;
      this.onLasso(selection.lassoPoints);
      setTimeout(() => this.#change({ selections: [] }));
    });
  }
}
