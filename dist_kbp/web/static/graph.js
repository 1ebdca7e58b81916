// The neighbourhood of an entity. The address lists the nodes that are open, so the drawing follows from it alone.

import { isPlainClick, partOf } from "./explorer.js";

const canvas = document.getElementById("graph");
const panel = document.getElementById("neighbours");
const slots = JSON.parse(canvas.dataset.slots);
const [nodes, edges, profiles] = [new vis.DataSet(), new vis.DataSet(), new Map()];
const [ROW, COLUMN, WIDEST, PADDING] = [44, 300, 190, 8];
const LEGIBLE = 0.72; // A graph that fits only at a smaller scale is shown in part, around the latest node.

const network = new vis.Network(canvas, { nodes, edges }, {
  physics: false,
  layout: { improvedLayout: false },
  interaction: { hover: true, selectable: false, keyboard: { enabled: true, bindToWindow: false, autoFocus: false } },
  nodes: { shape: "box", margin: PADDING, chosen: false },
  edges: { arrows: { to: { enabled: true, scaleFactor: 0.5 } }, arrowStrikethrough: false },
});

const colour = (name) => getComputedStyle(canvas).getPropertyValue(`--${name}`).trim();
const font = (size, name) => ({ size, face: "Inter, system-ui, sans-serif", color: colour(name) });
const opened = () => [canvas.dataset.root, ...new URLSearchParams(location.search).getAll("open")];
const chosen = () => new URLSearchParams(location.search).get("at") ?? opened().at(-1);

/** As much of a name as fits in a node that is no wider than WIDEST. */
function shorten(name) {
  const [ruler, { size, face }] = [document.createElement("canvas").getContext("2d"), font(14, "ink")];
  const letters = [...name];
  let kept = Math.min(letters.length - 1, 60);
  ruler.font = `${size}px ${face}`;
  while (ruler.measureText(name).width > WIDEST - 2 * PADDING) name = `${letters.slice(0, kept--).join("")}…`;
  return name;
}

function profileOf(id) {
  const ask = () => fetch(`/api/entities/${encodeURIComponent(id)}/neighbours`).then((got) => got.ok && got.json());
  if (!profiles.has(id)) profiles.set(id, ask().catch(() => void profiles.delete(id)));
  return profiles.get(id);
}

/** Facts between the same two are one edge, and what a hub has beyond its best few is one node for each slot. */
function graphOf(open) {
  const [points, lines, isOpen] = [new Map(), new Map(), new Set(open.map(({ entity }) => entity.id))];
  const addEntity = (id, name, type, parent) => {
    const [own, isFilled] = [colour(type.toLowerCase()), isOpen.has(id)];
    const look = {
      color: { background: isFilled ? own : colour("card"), border: own },
      font: font(14, isFilled ? "card" : "ink"),
      shapeProperties: { borderRadius: type === "PERSON" ? 15 : 3 },
      borderWidth: 1.5,
    };
    if (!points.has(id)) points.set(id, { id, parent, label: shorten(name), ...look });
  };
  const addLine = (from, to, slot, href, dashes) => {
    const id = [from, to].sort().join();
    if (!lines.has(id)) lines.set(id, { id, from, to, href, dashes, names: new Set() });
    if (lines.get(id).from === from) lines.get(id).names.add(slots[slot].label.toLowerCase());
  };
  for (const { entity, slots: own, pointing } of open) {
    addEntity(entity.id, entity.name, entity.type);
    for (const group of [...own, ...pointing]) {
      const { slot, total, facts } = group;
      for (const fact of facts) {
        addEntity(fact.subject_id, fact.subject, slots[slot].subject, entity.id);
        addEntity(fact.filler_id, fact.filler, fact.filler_type, entity.id);
        addLine(fact.subject_id, fact.filler_id, slot, `/fact/${fact.id}`, fact.former);
      }
      if (total > facts.length) {
        const [isOwn, query] = [own.includes(group), new URLSearchParams({ slot })];
        const href = isOwn ? `/entity/${entity.id}/facts?${query}` : `/pointing?filler=${entity.id}&${query}`;
        const look = { color: { background: colour("wash"), border: colour("line") }, font: font(14, "ink") };
        const label = `${(total - facts.length).toLocaleString("en")} more`;
        points.set(href, { id: href, href, parent: entity.id, label, count: total - facts.length, ...look });
        addLine(...(isOwn ? [entity.id, href] : [href, entity.id]), slot, href, false);
      }
    }
  }
  for (const line of lines.values()) {
    const [name, ...others] = line.names;
    const isBranch = points.get(line.from).parent === line.to || points.get(line.to).parent === line.from;
    line.label = name + (others.length ? ` +${others.length}` : "");
    line.smooth = isBranch ? { type: "cubicBezier", forceDirection: "horizontal" } : { type: "curvedCW" };
    line.smooth.roundness = isBranch ? 0.5 : 0.25;
    line.font = { ...font(12, "muted"), strokeWidth: 5, strokeColor: colour("card") };
    line.color = { color: colour("edge"), hover: colour("accent") };
  }
  return [points, lines];
}

/** A tree with a row for each leaf, so that no two names overlap. It grows both ways where there is room. */
function layOut(points) {
  const childrenOf = (id) => points.filter(({ parent }) => parent === id);
  let row = 0;
  const place = (point, x, side) => {
    const own = childrenOf(point.id).map((child) => place(child, x + side * COLUMN, side));
    return Object.assign(point, { x, y: own.length ? (own[0].y + own.at(-1).y) / 2 : ROW * row++, side });
  };
  const [root, ...strays] = childrenOf(undefined);
  const first = [...childrenOf(root.id), ...strays];
  const half = canvas.clientWidth > 560 ? Math.ceil(first.length / 2) : first.length;
  for (const [side, own] of [[1, first.slice(0, half)], [-1, first.slice(half)]]) {
    row = 0;
    own.forEach((point) => place(point, side * COLUMN, side));
    points.filter((point) => point.side === side).forEach((point) => (point.y -= (ROW * (row - 1)) / 2));
  }
  Object.assign(root, { x: 0, y: 0 });
}

/** Of the like lines from a node to neighbours in a row, only the middle one is labelled, with the number of facts. */
function labelRuns(points, lines) {
  const runs = [];
  for (const { id: parent } of points) {
    for (const { id, side, count = 1 } of points.filter((point) => point.parent === parent)) {
      const line = lines.find(({ from, to }) => [from, to].includes(id) && [from, to].includes(parent));
      const kind = [parent, side, line.from === id, line.label].join();
      if (runs.at(-1)?.kind !== kind) runs.push({ kind, own: [], count: 0 });
      runs.at(-1).own.push(line);
      runs.at(-1).count += count;
    }
  }
  for (const { own, count } of runs.filter(({ own }) => own.length > 1)) {
    const middle = own[own.length >> 1];
    for (const line of own) line.label = line === middle ? `${line.label} ×${count}` : undefined;
  }
}

function bringIntoView(points, latest) {
  const near = points.filter(({ id, parent }) => latest === id || latest === parent);
  const range = (own, axis, margin) => {
    const places = own.map((point) => point[axis]);
    return [Math.min(...places) - margin, Math.max(...places) + margin];
  };
  const axes = [["x", canvas.clientWidth, WIDEST / 2 + 10], ["y", canvas.clientHeight, ROW]];
  const fit = (own, [axis, size, margin]) => size / range(own, axis, margin).reduce((low, high) => high - low);
  const scale = Math.max(Math.min(...axes.map((axis) => fit(points, axis)), 1.1), Math.min(LEGIBLE, fit(near, axes[0])));
  const [x, y] = axes.map(([axis, size, margin]) => {
    const [[low, high], [from, to], half] = [range(points, axis, margin), range(near, axis, 0), size / scale / 2];
    return high - low <= 2 * half ? (low + high) / 2 : Math.min(Math.max((from + to) / 2, low + half), high - half);
  });
  network.moveTo({ position: { x, y }, scale });
}

async function draw() {
  const address = location.href;
  const open = (await Promise.all(opened().map(profileOf))).filter(Boolean);
  if (address !== location.href || !open.length) return;
  const [points, lines] = graphOf(open).map((own) => [...own.values()]);
  layOut(points);
  labelRuns(points, lines);
  for (const [shown, wanted] of [[nodes, points], [edges, lines]]) {
    shown.clear();
    shown.add(wanted);
  }
  bringIntoView(points, nodes.get(chosen()) ? chosen() : canvas.dataset.root);
  canvas.dataset.nodes = points.length;
}

async function show() {
  const address = location.href;
  const [part] = await Promise.all([partOf(address), draw()]);
  if (address !== location.href) return;
  const hadFocus = panel.contains(document.activeElement);
  panel.replaceChildren(part);
  if (hadFocus) part.focus({ preventScroll: true });
}

function expand(id) {
  if (id === chosen()) return;
  const query = new URLSearchParams(opened().slice(1).map((own) => ["open", own]));
  query.append(opened().includes(id) ? "at" : "open", id);
  history.pushState(null, "", `?${query}`);
  show();
}

network.on("click", ({ pointer }) => {
  const [node, edge] = [network.getNodeAt(pointer.DOM), network.getEdgeAt(pointer.DOM)];
  const item = node ? nodes.get(node) : edge && edges.get(edge);
  if (item?.href) location.assign(item.href);
  else if (item) expand(item.id);
});
for (const kind of ["Node", "Edge"]) {
  network.on(`hover${kind}`, () => (canvas.style.cursor = "pointer"));
  network.on(`blur${kind}`, () => (canvas.style.cursor = ""));
}
network.on("resize", draw);
panel.addEventListener("click", (event) => {
  if (!event.target.dataset.expand || !isPlainClick(event)) return;
  event.preventDefault();
  expand(event.target.dataset.expand);
});
addEventListener("popstate", show);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
canvas.network = network; // For tests to find a node by.
draw();
