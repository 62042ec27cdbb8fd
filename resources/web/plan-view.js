// <plan-view> draws one floor, and lets the user drag, pinch and scroll it. Positions are [x, y] in metres, y up.
// Names are painted on a canvas, so they are never read as markup.

import { get } from "./connection.js";

export const COLOURS = {
  blue: "#0072b2", sky: "#56b4e9", green: "#009e73", orange: "#e69f00", red: "#d55e00", purple: "#cc79a7",
  grey: "#8a8f98", ink: "#22262b",
};
const SHAPE_STYLES = {
  room: { colour: "#0072b296", width: 1, closed: true },
  "no-go": { colour: "#d55e008c", width: 1, closed: true, fill: "#d55e0023" },
  stairs: { colour: COLOURS.green, width: 1.5, closed: true },
  lift: { colour: COLOURS.green, width: 1.5, closed: true },
  wall: { colour: COLOURS.ink, width: 2 },
  door: { colour: COLOURS.sky, width: 3.5 },
};
const TAP_PX = 10; // a finger that moves further than this is dragging
const MARGIN_PX = 24;
const LEAST_SPAN_M = 4;
const MOST_PX_A_METRE = 600;
const PICTURE_PX = 4096;

const middleOf = (vertices) => [0, 1].map((axis) => vertices.reduce((sum, xy) => sum + xy[axis], 0) / vertices.length);
const overlap = (a, b) => Math.abs(a.x - b.x) < (a.width + b.width) / 2 && Math.abs(a.y - b.y) < (a.height + b.height) / 2;

/** Fires "tap" with the place and the time at which the finger landed: `detail` is {xy, time}, in Unix seconds. */
export class PlanView extends HTMLElement {
  /** Set this to paint over the plan, with the view's `line`, `dot` and `label`. Call `redraw` when that changes. */
  overlay = () => {};
  /** Set this to return more positions that `fit` must show. */
  extent = () => [];

  #canvas = document.createElement("canvas");
  #pen = this.#canvas.getContext("2d");
  #floor = null;
  #picture = { url: null, image: null };
  #centre = [0, 0];
  #scale = 1; // pixels a metre
  #leastScale = 0;
  #size = [0, 0]; // kept, since asking the page for each vertex is slow
  #moved = false; // by the user, since the last fit
  #fingers = new Map();
  #tap = null;
  #frame = 0;
  #labels = []; // the boxes of those in this frame, each by its centre

  connectedCallback() {
    Object.assign(this.style, { display: "block", position: "relative", overflow: "hidden", touchAction: "none" });
    Object.assign(this.#canvas.style, { position: "absolute", width: "100%", height: "100%" });
    this.append(this.#canvas);
    this.#resize();
    new ResizeObserver(() => this.#resize()).observe(this);
    this.onpointerdown = (event) => this.#press(event);
    this.onpointermove = (event) => this.#move(event);
    this.onpointerup = this.onpointercancel = (event) => this.#release(event);
    this.onwheel = (event) => {
      event.preventDefault();
      this.#zoom(this.#pixelOf(event), this.#pixelOf(event), Math.exp(-event.deltaY / 400));
    };
  }

  /** Show one of the floors of /api/plan. The view stays where it is, if that floor is shown already. */
  show(floor) {
    const other = floor.id !== this.#floor?.id;
    this.#floor = floor;
    this.#loadPicture(floor.picture);
    if (other || !this.#moved) this.fit();
    this.redraw();
  }

  fit() {
    const { centre, scale } = this.#whole();
    this.#centre = centre;
    this.#scale = scale;
    this.#leastScale = scale / 8;
    this.#moved = false;
    this.redraw();
  }

  /** Bring a position to the middle, if it is out of sight. */
  reveal(xy) {
    const [left, top] = this.toPixel(xy);
    if (Math.min(left, top, this.#size[0] - left, this.#size[1] - top) < MARGIN_PX - 1) this.#centre = xy;
    this.redraw();
  }

  get pixelsAMetre() {
    return this.#scale;
  }

  toPixel([x, y]) {
    const [centreX, centreY] = this.#centre;
    return [this.#size[0] / 2 + (x - centreX) * this.#scale, this.#size[1] / 2 - (y - centreY) * this.#scale];
  }

  toMetres([left, top]) {
    const [centreX, centreY] = this.#centre;
    const [across, down] = [left - this.#size[0] / 2, top - this.#size[1] / 2];
    return [centreX + across / this.#scale, centreY - down / this.#scale];
  }

  redraw() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      this.#draw();
    });
  }

  line(vertices, style) {
    this.#pen.beginPath();
    for (const xy of vertices) this.#pen.lineTo(...this.toPixel(xy));
    if (style.closed) this.#pen.closePath();
    this.#paint(style);
  }

  /** Paint a circle, or a regular polygon with a corner at the top. The radius is in pixels. */
  dot(xy, radius, { corners = 0, ...style }) {
    const [left, top] = this.toPixel(xy);
    this.#pen.beginPath();
    if (!corners) this.#pen.arc(left, top, radius, 0, 2 * Math.PI);
    for (let corner = 0; corner < corners; corner++) {
      const angle = (2 * Math.PI * corner) / corners;
      this.#pen.lineTo(left + radius * Math.sin(angle), top - radius * Math.cos(angle));
    }
    this.#pen.closePath();
    this.#paint(style);
  }

  /** An `optional` label is left out where it would cover an earlier one, until the user zooms in. */
  label(xy, text, { colour = COLOURS.ink, below = 0, size = 12, optional = false } = {}) {
    const [left, top] = this.toPixel(xy);
    const font = `600 ${size}px system-ui, sans-serif`;
    Object.assign(this.#pen, { font, textAlign: "center", textBaseline: "middle" });
    const box = { x: left, y: top + below, width: this.#pen.measureText(text).width, height: size };
    if (optional && this.#labels.some((other) => overlap(box, other))) return;
    this.#labels.push(box);
    Object.assign(this.#pen, { fillStyle: colour, strokeStyle: "#ffffffd0", lineWidth: 3 });
    this.#pen.setLineDash([]);
    this.#pen.strokeText(text, left, top + below);
    this.#pen.fillText(text, left, top + below);
  }

  #paint({ colour, width = 1, fill, dashed = false }) {
    const pen = this.#pen;
    Object.assign(pen, { fillStyle: fill, strokeStyle: colour, lineWidth: width });
    pen.setLineDash(dashed ? [5, 5] : []);
    if (fill) pen.fill();
    if (colour) pen.stroke();
  }

  #draw() {
    const pen = this.#pen;
    this.#canvas.width = this.#size[0] * devicePixelRatio; // which also clears it
    this.#canvas.height = this.#size[1] * devicePixelRatio;
    if (!this.#floor) return;
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { lineJoin: "round", imageSmoothingQuality: "high" });
    const { picture, shapes, nodes } = this.#floor;
    if (this.#picture.image) {
      const [a, b, d, e, x0, y0] = picture.to_metres;
      const scale = this.#scale;
      pen.save();
      pen.transform(a * scale, -d * scale, b * scale, -e * scale, ...this.toPixel([x0, y0]));
      pen.drawImage(this.#picture.image, 0, 0, ...picture.size);
      pen.restore();
    }
    for (const [kind, style] of Object.entries(SHAPE_STYLES)) {
      for (const { vertices } of shapes[kind]) this.line(vertices, style);
    }
    this.#labels = [];
    for (const { name, vertices, symbol } of [...shapes.stairs, ...shapes.lift]) {
      for (const line of symbol) this.line(line, { colour: "#009e7382" });
      this.label(middleOf(vertices), name, { colour: "#006b4e", size: 11 });
    }
    for (const { name, xy } of nodes) {
      this.dot(xy, 9, { corners: 3, fill: COLOURS.purple, colour: COLOURS.ink });
      this.label(xy, name, { colour: "#8c3a68", below: 15, size: 11 });
    }
    for (const { name, vertices } of shapes.room) {
      if (name) this.label(middleOf(vertices), name, { colour: "#555b63", optional: true });
    }
    this.overlay(this);
  }

  /** Draw the picture once into pixels, since a large SVG would be slow to draw at each move. */
  async #loadPicture(picture) {
    if (picture?.url === this.#picture.url) return;
    const loading = (this.#picture = { url: picture?.url, image: null });
    if (!picture) return;
    const image = new Image();
    try {
      image.src = URL.createObjectURL(await (await get(picture.url)).blob());
      await image.decode();
    } catch {
      loading.url = null; // so that the next `show` tries again
      return;
    } finally {
      URL.revokeObjectURL(image.src);
    }
    const [width, height] = picture.size.map((side) => Math.ceil((side * PICTURE_PX) / Math.max(...picture.size)));
    const paper = Object.assign(document.createElement("canvas"), { width, height });
    const pen = Object.assign(paper.getContext("2d"), { fillStyle: "white" });
    pen.fillRect(0, 0, width, height);
    pen.drawImage(image, 0, 0, width, height);
    loading.image = paper;
    this.redraw();
  }

  /** Return the view that shows the whole floor. */
  #whole() {
    const { picture, shapes = {}, nodes = [] } = this.#floor ?? {};
    const drawn = Object.values(shapes).flat().flatMap((shape) => shape.vertices);
    const positions = [...drawn, ...nodes.map((node) => node.xy), ...this.extent()];
    if (picture) {
      const [[a, b, d, e, x0, y0], [width, height]] = [picture.to_metres, picture.size];
      for (const u of [0, width]) for (const v of [0, height]) positions.push([a * u + b * v + x0, d * u + e * v + y0]);
    }
    if (!positions.length) positions.push([0, 0], [10, 10]);
    const bound = (pick) => positions.reduce(([x, y], xy) => [pick(x, xy[0]), pick(y, xy[1])]);
    const [[left, bottom], [right, top]] = [bound(Math.min), bound(Math.max)];
    const fitting = (pixels, metres) => Math.max(pixels - 2 * MARGIN_PX, 1) / Math.max(metres, LEAST_SPAN_M);
    const scale = Math.min(fitting(this.#size[0], right - left), fitting(this.#size[1], top - bottom));
    return { centre: [(left + right) / 2, (bottom + top) / 2], scale };
  }

  /** Scale the view, and move what was under the pixel `from` to the pixel `to`. */
  #zoom(from, to, factor) {
    const held = this.toMetres(from);
    if (factor !== 1) this.#scale = Math.min(Math.max(this.#scale * factor, this.#leastScale), MOST_PX_A_METRE);
    const now = this.toMetres(to);
    this.#centre = this.#centre.map((metres, axis) => metres + held[axis] - now[axis]);
    this.#moved = true;
    this.redraw();
  }

  #resize() {
    this.#size = [this.clientWidth, this.clientHeight];
    if (!this.#moved) this.fit();
    this.redraw();
  }

  #pixelOf(event) {
    const box = this.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  }

  #press(event) {
    if (event.button) return;
    const pixel = this.#pixelOf(event);
    this.setPointerCapture(event.pointerId);
    this.#fingers.set(event.pointerId, pixel);
    const time = (Date.now() - (performance.now() - event.timeStamp)) / 1000; // even if the page was busy just then
    this.#tap = this.#fingers.size === 1 ? { xy: this.toMetres(pixel), time } : null;
  }

  #move(event) {
    const [from, to] = [this.#fingers.get(event.pointerId), this.#pixelOf(event)];
    if (!from || (this.#tap && distance(from, to) < TAP_PX)) return;
    this.#tap = null;
    const other = [...this.#fingers.values()].find((pixel) => pixel !== from);
    this.#fingers.set(event.pointerId, to);
    if (other) this.#zoom(middle(from, other), middle(to, other), distance(to, other) / (distance(from, other) || 1));
    else this.#zoom(from, to, 1);
  }

  #release(event) {
    this.#fingers.delete(event.pointerId);
    if (this.#tap && event.type === "pointerup") this.dispatchEvent(new CustomEvent("tap", { detail: this.#tap }));
    this.#tap = null;
  }
}

export function distance([x0, y0], [x1, y1]) {
  return Math.hypot(x1 - x0, y1 - y0);
}

function middle([x0, y0], [x1, y1]) {
  return [(x0 + x1) / 2, (y0 + y1) / 2];
}

customElements.define("plan-view", PlanView);
