// Draws the timelines. `timeline.rs` describes the data. Text goes only to the canvas and to `textContent`.
"use strict";

/**
 * @typedef {object} Drawing
 * @property {[string, string][]} lanes
 * @property {string[]} texts
 * @property {[string, number, number[]][]} facts
 * @property {[number, number, number][]} events
 * @property {[number, number, number, number, number | null][]} windows
 * @property {[number, string][]} violations
 */

const LANE = 34;
const TOP = 24;
const AXIS = 24;
/** How many events the first view shows. */
const GLIMPSE = 24;

/** @param {number} seconds */
function human(seconds) {
  const size = Math.abs(seconds);
  /** @type {[number, string]} */
  const [factor, unit] = size >= 1 ? [1, "s"] : size >= 1e-3 ? [1e3, "ms"] : size >= 1e-6 ? [1e6, "µs"] : [1e9, "ns"];
  const rounded = Math.round(seconds * 1e9) / (1e9 / factor);
  return rounded === 0 ? "0" : `${rounded} ${unit}`;
}

class Timeline {
  /** @param {Element} figure */
  constructor(figure) {
    /** @type {Drawing} */
    this.data = JSON.parse(figure.querySelector("script")?.textContent ?? "");
    this.canvas = /** @type {HTMLCanvasElement} */ (figure.querySelector("canvas"));
    this.pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    this.even = /** @type {HTMLInputElement} */ (figure.querySelector("input"));
    this.readout = /** @type {HTMLOutputElement} */ (figure.querySelector("output"));
    const { events, lanes, violations } = this.data;
    this.left = 24 + 7.5 * Math.min(24, Math.max(4, ...lanes.map(([name]) => name.length)));
    this.canvas.style.height = `${TOP + lanes.length * LANE + AXIS}px`;
    this.even.checked = events.every(([from]) => from === events[0][0]);
    this.view = { from: 0, to: 1 };
    this.violation = -1;
    this.isScheduled = false;
    this.listen(figure);
    if (violations.length > 0) this.act("violation");
    else this.show(0, Math.min(events.length - 1, 2 * GLIMPSE));
  }

  /** @param {Element} figure */
  listen(figure) {
    for (const button of figure.querySelectorAll("button")) {
      button.hidden = button.dataset.action === "violation" && this.data.violations.length === 0;
      button.onclick = () => this.act(button.dataset.action ?? "");
    }
    this.even.onchange = () => {
      const inView = (/** @type {number} */ index) => {
        const place = this.even.checked ? this.data.events[index][0] : index;
        return place >= this.view.from && place <= this.view.to;
      };
      const shown = [...this.data.events.keys()].filter(inView);
      this.show(shown[0] ?? 0, shown.at(-1) ?? this.data.events.length - 1);
    };
    this.canvas.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(event.deltaY > 0 ? 1.3 : 1 / 1.3, (event.offsetX - this.left) / this.width());
    };
    this.canvas.onpointermove = (event) => {
      if (event.buttons === 1) this.pan(-event.movementX / this.width());
      else this.point(event.offsetX, Math.floor((event.offsetY - TOP) / LANE));
    };
    this.canvas.onkeydown = (event) => this.act({ ArrowLeft: "back", ArrowRight: "on", "+": "in", "-": "out" }[event.key] ?? "");
    new ResizeObserver(() => this.schedule()).observe(this.canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.schedule());
  }

  /** @param {string} action */
  act(action) {
    const { events, violations } = this.data;
    if (action === "in" || action === "out") {
      const marked = this.violation < 0 ? -1 : (this.at(violations[this.violation][0]) - this.left) / this.width();
      this.zoom(action === "in" ? 1 / 3 : 3, marked >= 0 && marked <= 1 ? marked : 0.5);
    }
    if (action === "back" || action === "on") this.pan(action === "on" ? 0.2 : -0.2);
    if (action === "all") this.show(0, events.length - 1);
    if (action === "violation") {
      this.violation = (this.violation + 1) % violations.length;
      const [index] = violations[this.violation];
      this.show(Math.max(0, index - GLIMPSE), index);
    }
  }

  /** Fits these events in, and the windows that a violation at the end has missed. @param {number} first @param {number} last */
  show(first, last) {
    const { events, windows, violations } = this.data;
    let [from, to] = this.even.checked ? [first, last] : [events[first][0], events[last][1]];
    if (!this.even.checked && violations.some(([index]) => index === last)) {
      const own = this.data.facts[events[last][2]][2];
      const missed = windows.find(([lane, , low, before]) => before === last - 1 && own.includes(lane) && low > to);
      to = missed?.[2] ?? to;
    }
    const length = to - from || 1;
    this.move(from - 0.03 * length, from + 1.12 * length);
  }

  /** @param {number} factor @param {number} share The part of the width that stays in its place. */
  zoom(factor, share) {
    const { from, to } = this.view;
    const fixed = from + share * (to - from);
    const length = Math.min(Math.max((to - from) * factor, 1e-8, Math.abs(fixed) * 1e-12), 1e12);
    this.move(fixed - share * length, fixed + (1 - share) * length);
  }

  /** @param {number} share */
  pan(share) {
    const distance = share * (this.view.to - this.view.from);
    this.move(this.view.from + distance, this.view.to + distance);
  }

  /** @param {number} from @param {number} to */
  move(from, to) {
    this.view = { from, to };
    this.schedule();
  }

  schedule() {
    if (this.isScheduled) return;
    this.isScheduled = true;
    requestAnimationFrame(() => {
      this.isScheduled = false;
      this.draw();
    });
  }

  width() {
    return Math.max(1, this.canvas.clientWidth - this.left);
  }

  /** @param {number} place A time, or a count of steps. */
  x(place) {
    const x = this.left + ((place - this.view.from) / (this.view.to - this.view.from)) * this.width();
    return Math.min(Math.max(x, -1e4), 1e5);
  }

  /** An output is stamped at the end of its interval. @param {number} index */
  at(index) {
    if (this.even.checked) return this.x(index);
    const [from, to, fact] = this.data.events[index];
    const [kind, , [lane]] = this.data.facts[fact];
    return this.x(kind === "event" && this.data.lanes[lane][1] === "output" ? to : from);
  }

  /** A time in the wait after an event. @param {number} index @param {number} time @param {number} side 1 for the end of a window */
  after(index, time, side) {
    if (!this.even.checked) return this.x(time);
    const from = this.data.events[index][0];
    const length = (this.data.events[index + 1]?.[0] ?? from) - from;
    const instant = time > from && side === 0 ? 1.15 : time === Infinity || side === 1 ? 1 + (time > from ? 0.15 : 0) : 0;
    return this.x(index + (length > 0 ? Math.min(Math.max((time - from) / length, 0), 1.15) : instant));
  }

  /** Seconds since the start of its session. @param {number} index @param {number} time */
  local(index, time) {
    const { events, facts } = this.data;
    let start = index;
    while (start > 0 && facts[events[start][2]][0] !== "start") start--;
    return start > 0 ? time - events[start][0] : time;
  }

  /** @param {number} x @param {number} lane */
  point(x, lane) {
    const { events, facts, texts, windows, lanes } = this.data;
    const index = events.findIndex(([, , fact], own) => facts[fact][2].includes(lane) && Math.abs(this.at(own) - x) < 6);
    const window = windows.find(([own, first, low, last, high]) => own === lane && this.after(first, low, 0) - 3 <= x && x <= this.after(last, high ?? Infinity, 1) + 3);
    const range = (/** @type {number} */ event, /** @type {number} */ from, /** @type {number | null} */ to) => {
      const [start, end] = [from, to ?? from].map((time) => human(this.local(event, time)));
      return to === null ? `from ${start}` : from === to ? `at ${start}` : `from ${start} to ${end}`;
    };
    if (index >= 0) this.readout.textContent = `${texts[facts[events[index][2]][1]]} ${range(index, events[index][0], events[index][1])}`;
    else if (window) this.readout.textContent = `${lanes[lane][0]} is allowed ${range(window[1], window[2], window[4])}`;
  }

  draw() {
    const { canvas, pen } = this;
    if (canvas.clientWidth === 0) return;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    const style = getComputedStyle(canvas);
    const colour = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`);
    pen.font = '12px ui-monospace, "DejaVu Sans Mono", monospace';
    this.data.lanes.forEach(([name, direction], lane) => {
      pen.fillStyle = colour("rule");
      pen.fillRect(0, TOP + (lane + 1) * LANE, canvas.clientWidth, 1);
      pen.fillStyle = colour(direction || "ink");
      pen.fillText(`${{ input: "?", output: "!" }[direction] ?? " "}${name}`, 4, TOP + lane * LANE + 27, this.left - 10);
    });
    pen.beginPath();
    pen.rect(this.left, 0, this.width(), canvas.clientHeight);
    pen.clip();
    this.drawAxis(colour);
    this.drawWindows(colour);
    this.drawEvents(colour);
    this.drawViolations(colour);
  }

  /** @param {(name: string) => string} colour */
  drawAxis(colour) {
    const { from, to } = this.view;
    const least = Math.max(((to - from) * 120) / this.width(), this.even.checked ? 1 : 1e-9);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    const bottom = this.canvas.clientHeight - AXIS;
    for (let tick = Math.max(0, Math.ceil(from / step)); tick * step <= to; tick++) {
      this.pen.fillStyle = colour("rule");
      this.pen.fillRect(Math.round(this.x(tick * step)), TOP, 1, bottom - TOP + 4);
      this.pen.fillStyle = colour("faint");
      this.pen.fillText(this.even.checked ? `step ${tick * step}` : human(tick * step), this.x(tick * step) - 3, bottom + 17);
    }
  }

  /** @param {(name: string) => string} colour */
  drawWindows(colour) {
    const { lanes, windows } = this.data;
    const fills = lanes.map(([, direction]) => colour(direction === "output" ? "output-window" : "input-window"));
    // What would land on pixels that are painted already is skipped, which keeps long runs quick.
    const painted = lanes.map(() => [0, 0]);
    const right = this.canvas.clientWidth;
    for (const [lane, first, low, last, high] of windows) {
      const from = Math.floor(this.after(first, low, 0)) - 2;
      const to = Math.ceil(this.after(last, high ?? Infinity, 1)) + 2;
      if (to < this.left || from > right || (from >= painted[lane][0] && to <= painted[lane][1])) continue;
      painted[lane] = [from, to];
      this.pen.fillStyle = fills[lane];
      this.pen.fillRect(from, TOP + lane * LANE + 15, to - from, LANE - 17);
    }
  }

  /** @param {(name: string) => string} colour */
  drawEvents(colour) {
    const { pen, data: { events, facts, lanes, texts } } = this;
    const inks = lanes.map(([, direction]) => colour(direction || "ink"));
    const [faint, right] = [colour("faint"), this.canvas.clientWidth];
    const painted = lanes.map(() => -Infinity);
    const written = lanes.map(() => -Infinity);
    const isSparse = events.filter((_, index) => this.at(index) >= this.left && this.at(index) <= right).length < 400;
    let lastStart = -Infinity;
    events.forEach(([start, end, fact], index) => {
      const [kind, text, own] = facts[fact];
      const x = this.at(index);
      const [from, to] = this.even.checked ? [x, x] : [this.x(start), this.x(end)];
      if (to < this.left - 100 || from > right) return;
      if (kind === "start" && index > 0 && x - lastStart > 20) {
        pen.fillStyle = faint;
        pen.fillRect(x, TOP - 6, 1, lanes.length * LANE + 6);
        if (isSparse && x - lastStart > 45) pen.fillText("reset", x + 3, TOP - 2);
        lastStart = x;
      }
      for (const lane of own.filter((lane) => Math.abs(to - painted[lane]) >= 1)) {
        const y = TOP + lane * LANE + 23.5;
        painted[lane] = to;
        pen.fillStyle = kind === "refusal" ? faint : inks[lane];
        pen.fillRect(from, y - 1, to - from, 2);
        if (kind === "refusal") pen.fillText("✕", x - 4, y + 4);
        else if (isSparse) pen.fill(new Path2D(`M${x - 4} ${y}a4 4 0 1 0 8 0a4 4 0 1 0 -8 0`));
        else pen.fillRect(x, y - 4, 1, 8);
        if (isSparse && x > written[lane]) {
          const words = kind === "refusal" && own.length > 1 ? "refused" : texts[text];
          pen.fillText(words, x - 4, y - 12);
          written[lane] = x + pen.measureText(words).width + 6;
        }
      }
    });
  }

  /** @param {(name: string) => string} colour */
  drawViolations(colour) {
    const { pen, data: { events, facts, lanes, violations } } = this;
    let written = -Infinity;
    for (const [index, words] of violations) {
      const x = this.at(index);
      if (x < this.left || x > this.canvas.clientWidth) continue;
      pen.fillStyle = pen.strokeStyle = colour("fail");
      pen.lineWidth = 2;
      pen.fillRect(x - 0.5, TOP - 4, 1, lanes.length * LANE + 4);
      for (const lane of facts[events[index][2]][2]) {
        pen.stroke(new Path2D(`M${x - 8} ${TOP + lane * LANE + 23.5}a8 8 0 1 0 16 0a8 8 0 1 0 -16 0`));
      }
      const width = pen.measureText(words).width + 12;
      const from = Math.max(this.left, Math.min(x - width / 2, this.canvas.clientWidth - width));
      if (from < written) continue;
      written = from + width;
      pen.fillRect(from, 1, width, 19);
      pen.fillStyle = colour("paper");
      pen.fillText(words, from + 6, 15);
    }
  }
}

for (const figure of document.querySelectorAll("figure.timeline")) new Timeline(figure);
