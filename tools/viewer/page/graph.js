"use strict";
// Draws a group and its open members, and moves the camera over them. diagram.c sizes the boxes for these fonts.

const camera = { x: 0, y: 0, scale: 1 };
const MARGIN = 34,
  LEAST_READABLE_SCALE = 0.55;

const label = (x, y, classes, ...text) => svg("text", { x, y, class: classes }, text);

function groupLabels(group, left, top, width) {
  const fused = group.view === "launches",
    count = counted(group.count, fused ? "kernel" : "op");
  const amount = group.flops || fused ? withPrefix(group.flops, "FLOP") : count;
  return [
    label(left + 10, top + 17, "strong", `${group.open ? "▾" : "▸"} ${group.title}`),
    label(left + width - 10, top + 17, "soft end", group.block?.name),
    !group.open && label(left + 10, top + 32, "small", fused ? count : group.subtitle),
    !group.open && label(left + width - 10, top + 32, "small end", amount),
  ];
}

function labelsOf({ part, x, y, width, height }) {
  if (part.members) return groupLabels(part, x - width / 2, y - height / 2, width);
  if (part.kind === "port") return label(x, y + 3.5, "small middle", part.title);
  if (!part.subtitle) return label(x, y + 4, "middle", part.title);
  return [label(x, y - 3, "middle", part.title), label(x, y + 11, "small middle", part.subtitle)];
}

// A bar along the bottom compares a part's FLOPs with the largest beside it.
function drawBox(box, mostFlops) {
  const { part, width, height } = box;
  const round = ["port", "variable", "result"].includes(part.kind);
  const outline = { x: box.x - width / 2, y: box.y - height / 2, width, height, rx: round ? height / 2 : 6 };
  const classes = [
    "box",
    part.kind,
    part.members && "group",
    part.open && "open",
    part === state.selected && "selected",
  ];
  const share = part.flops && !part.open ? ((width - 12) * part.flops) / mostFlops : 0;
  const listeners = {
    click: () => activate(part),
    keydown: (event) => event.key === "Enter" && activate(part).element.focus(),
  };
  part.element = svg(
    "g",
    { class: classes.filter(Boolean).join(" "), tabindex: 0, role: "button", ...listeners },
    svg("rect", { class: "paper", ...outline, height: part.open ? FRAME.heading : height }),
    svg("rect", { class: "face", ...outline }),
    share >= 1 &&
      svg("rect", { class: "share", x: outline.x + 6, y: outline.y + height - 3, width: share, height: 3 }),
    labelsOf(box),
  );
  const inside = box.inside && drawInside(box.inside, box.x - box.inside.width / 2, outline.y + FRAME.top);
  return [part.element, inside];
}

function drawInside({ group, boxes, links }, x, y) {
  const mostFlops = largest(group.members.map((member) => member.flops));
  const isSelected = ({ from, to }) =>
    boxes[from].part === state.selected || boxes[to].part === state.selected;
  const prominence = (each) => (isSelected(each) ? 2 : Number(each.major));
  const drawLink = (each) => {
    const { title, subtitle } = PAGE_DATA[group.view].items[each.item];
    const look = ["minor", "major", "selected"][prominence(each)];
    return svg(
      "path",
      { class: `arrow ${look}`, d: each.path, "marker-end": "url(#arrowhead)" },
      svg("title", {}, `${title} ${subtitle}`),
    );
  };
  return svg(
    "g",
    { transform: `translate(${x},${y})` },
    links.sort((a, b) => prominence(a) - prominence(b)).map(drawLink),
    boxes.map((box) => drawBox(box, mostFlops)),
  );
}

function drawGraph() {
  const marker = {
    id: "arrowhead",
    refX: 6,
    refY: 3,
    markerWidth: 6,
    markerHeight: 6,
    markerUnits: "userSpaceOnUse",
    orient: "auto",
  };
  byId("picture").replaceChildren(
    svg("defs", {}, svg("marker", marker, svg("path", { class: "arrowhead", d: "M0,0L6,3L0,6Z" }))),
    svg("g", { id: "scene", class: state.pass }, state.top && drawInside(arrange(state.top), 0, 0)),
  );
  moveCamera(0, 0);
}

// ---- The camera

function moveCamera(right, down) {
  camera.x += right;
  camera.y += down;
  byId("scene").setAttribute("transform", `translate(${camera.x},${camera.y}) scale(${camera.scale})`);
}

function zoomCamera(factor, x = byId("picture").clientWidth / 2, y = byId("picture").clientHeight / 2) {
  const change = Math.max(0.02, Math.min(4, camera.scale * factor)) / camera.scale;
  camera.scale *= change;
  moveCamera((x - camera.x) * (1 - change), (y - camera.y) * (1 - change));
}

// What does not fit at `leastScale` is shown from its top.
function fitCamera(leastScale) {
  const { clientWidth, clientHeight } = byId("picture"),
    { x, y, width, height } = byId("scene").getBBox();
  const fitting = Math.min((clientWidth - 2 * MARGIN) / width, (clientHeight - 2 * MARGIN) / height);
  camera.scale = Math.max(leastScale, Math.min(1.3, fitting));
  camera.x = (clientWidth - width * camera.scale) / 2 - x * camera.scale;
  camera.y = Math.max(MARGIN, (clientHeight - height * camera.scale) / 2) - y * camera.scale;
  moveCamera(0, 0);
}

// The middle of a part's upper edge, in the window.
function anchorOf(part) {
  const { left, width, top } = part.element.getBoundingClientRect();
  return { x: left + width / 2, y: top };
}

function bringAnchorTo(part, { x, y }) {
  const anchor = anchorOf(part);
  moveCamera(x - anchor.x, y - anchor.y);
}

function followPointer(picture) {
  let dragged = 0;
  picture.addEventListener("pointerdown", () => (dragged = 0));
  picture.addEventListener("pointermove", (event) => {
    if (event.buttons !== 1 || state.view === "memory") return;
    dragged += Math.hypot(event.movementX, event.movementY);
    moveCamera(event.movementX, event.movementY);
  });
  picture.addEventListener("click", (event) => dragged > 4 && event.stopPropagation(), { capture: true });
  picture.addEventListener(
    "wheel",
    (event) => {
      if (state.view === "memory") return;
      event.preventDefault();
      const { left, top } = picture.getBoundingClientRect();
      const factor = Math.exp(-Math.max(-25, Math.min(25, event.deltaY)) / 100);
      if (event.ctrlKey || event.metaKey) zoomCamera(factor, event.clientX - left, event.clientY - top);
      else moveCamera(-event.deltaX, -event.deltaY);
    },
    { passive: false },
  );
}
