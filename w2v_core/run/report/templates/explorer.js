"use strict";
// The neighbour search and the map. Words reach the page only through textContent.

const NEIGHBOURS = 15, LONGEST_LABEL = 24, LABEL_HEIGHT = 15, LABEL_GAP = 7, MARGIN = 24;
const PALETTE = ["#2159c9", "#b54708", "#12805c", "#9333a8", "#c01f4b", "#0e7490", "#6b6b12", "#475467"];

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const rowOf = new Map(data.words.map((word, row) => [word, row]));
const vectors = new Int16Array(Uint8Array.from(atob(data.vectors), (c) => c.charCodeAt(0)).buffer);

function nearest(row) {
  const cosines = data.words.map((_, other) => {
    let sum = 0;
    for (let i = 0; i < data.size; i++) sum += vectors[row * data.size + i] * vectors[other * data.size + i];
    return { row: other, cosine: sum / 32767 ** 2 };
  });
  return cosines.filter((found) => found.row !== row).sort((a, b) => b.cosine - a.cosine).slice(0, NEIGHBOURS);
}

function listItem({ row, cosine }) {
  const [item, button, figure] = ["li", "button", "span"].map((tag) => document.createElement(tag));
  button.textContent = data.words[row];
  button.onclick = () => lookUp(data.words[row]);
  figure.textContent = cosine?.toFixed(3) ?? "";
  item.append(button, figure);
  return item;
}

function search() {
  const typed = byId("query").value, folded = typed.trim().normalize("NFKC").toLowerCase();
  const row = rowOf.get(typed) ?? rowOf.get(typed.trim()) ?? rowOf.get(folded);
  let found = [], hint = "";
  if (row !== undefined) {
    [found, hint] = [nearest(row), "Nearest by cosine"];
  } else if (folded) {
    found = data.words.flatMap((word, other) => (word.includes(folded) ? [{ row: other }] : [])).slice(0, NEIGHBOURS);
    hint = found.length ? "No such word here. These contain it:" : "No such word here.";
  }
  byId("hint").textContent = hint;
  byId("neighbours").replaceChildren(...found.map(listItem));
  marked = new Set(row === undefined ? [] : [row, ...found.map((other) => other.row)]);
  draw();
}

function lookUp(word) {
  byId("query").value = word;
  search();
}

const map = byId("map"), view = { zoom: 1, x: 0, y: 0 };
let marked = new Set();

const points = data.places.map(([x, y], row) => {
  const [dot, label, tooltip] = ["circle", "text", "title"].map((tag) => document.createElementNS(map.namespaceURI, tag));
  const letters = [...data.words[row]];
  label.textContent = letters.slice(0, LONGEST_LABEL).join("") + (letters.length > LONGEST_LABEL ? "…" : "");
  tooltip.textContent = data.words[row];
  dot.setAttribute("r", 2.5);
  dot.append(tooltip);
  for (const shape of [dot, label]) {
    shape.setAttribute("fill", PALETTE[data.colours[row]]);
    shape.onclick = () => lookUp(data.words[row]);
  }
  map.prepend(dot); // every dot lies under every label
  map.append(label);
  return { x, y, row, dot, label };
});
for (const point of points) point.width = point.label.getComputedTextLength();

// Labels are placed in order of importance, and one that finds no room by its dot is hidden.
function draw() {
  const { width, height } = map.getBoundingClientRect(), taken = [];
  const rank = ({ row }) => (row < data.chosen ? 0 : marked.has(row) ? 1 : 2);
  const isFree = (box) =>
    box.left >= 0 && box.right <= width &&
    taken.every((other) => box.right < other.left || other.right < box.left || Math.abs(box.y - other.y) > LABEL_HEIGHT);
  for (const point of [...points].sort((a, b) => rank(a) - rank(b))) {
    const x = view.x + view.zoom * (MARGIN + point.x * (width - 2 * MARGIN));
    const y = view.y + view.zoom * (MARGIN + point.y * (height - 2 * MARGIN));
    const isMarked = rank(point) < 2, room = point.width * (isMarked ? 1.2 : 1);
    const boxes = [0, -9, 9].flatMap((lift) =>
      [x + 4, x - 4 - room].map((left) => ({ left, right: left + room + LABEL_GAP, y: y + lift })));
    const box = y > 0 && y < height && boxes.find(isFree);
    for (const shape of [point.dot, point.label]) {
      shape.setAttribute("transform", `translate(${x} ${y})`);
      shape.classList.toggle("marked", isMarked);
    }
    point.label.style.visibility = box ? "visible" : "hidden";
    if (!box) continue;
    point.label.setAttribute("x", box.left > x ? 4 : -4);
    point.label.setAttribute("y", box.y - y + 4);
    point.label.setAttribute("text-anchor", box.left > x ? "start" : "end");
    taken.push(box);
  }
}

function moveTo(zoom, x, y) {
  const { width, height } = map.getBoundingClientRect();
  const within = (offset, length) => Math.min(0, Math.max(length * (1 - zoom), offset));
  Object.assign(view, { zoom, x: within(x, width), y: within(y, height) });
  draw();
}

map.onwheel = (event) => {
  const zoom = Math.min(40, Math.max(1, view.zoom * Math.exp(-event.deltaY / 400)));
  if (zoom === view.zoom) return; // the page scrolls instead
  event.preventDefault();
  const frame = map.getBoundingClientRect(), growth = zoom / view.zoom;
  const x = event.clientX - frame.left, y = event.clientY - frame.top;
  moveTo(zoom, x - (x - view.x) * growth, y - (y - view.y) * growth);
};
map.onpointermove = (event) => {
  if (event.buttons) moveTo(view.zoom, view.x + event.movementX, view.y + event.movementY);
};
window.onresize = draw;
byId("query").oninput = search;
lookUp(data.words[data.chosen ? 0 : points.length >> 1]);
