"use strict";
// What is on display, and the controls that change it. By its name, this script runs last.

// `top` is the group whose inside fills the picture.
const state = { view: PAGE_DATA.view, pass: "forward", top: null, selected: null };

function draw() {
  const roots = PAGE_DATA[state.view]?.roots ?? {};
  document.body.dataset.view = state.view;
  for (const button of byId("views").children)
    button.setAttribute("aria-pressed", button.dataset.view === state.view);
  for (const button of byId("passes").children) {
    button.disabled = !roots[button.dataset.pass];
    button.setAttribute("aria-pressed", !button.disabled && button.dataset.pass === state.pass);
  }
  const above = state.view !== "memory" && state.top?.parent ? ancestors(state.top) : [];
  const trail = above.map((group) => [link(group.title, () => showAlone(group)), " › "]);
  byId("trail").replaceChildren(html("span", {}, trail, above.length > 0 && html("b", {}, state.top.title)));
  if (state.view === "memory") drawMemory();
  else drawGraph();
  drawDetails();
}

function select(thing) {
  state.selected = thing;
  byId("search").value = "";
}

function showAlone(group) {
  Object.assign(state, { view: group.view, pass: group.pass, top: group });
  select(group.parent ? group : null);
  draw();
  fitCamera(LEAST_READABLE_SCALE);
}

// The same instance stays on top, if the other view has it.
function switchTo(view, pass) {
  state.view = view;
  select(null);
  if (view === "memory") return draw();
  const { roots, groups } = PAGE_DATA[view],
    path = state.top?.path;
  const same = path !== undefined && groups.find((group) => group.path === path && group.pass === pass);
  const top = same || roots[pass] || Object.values(roots)[0];
  if (top) showAlone(top);
  else draw();
}

// Goes to an operation, a kernel, a group or a buffer, wherever it is.
function show(thing) {
  select(thing);
  state.view = thing.view;
  if (thing.view === "memory") return draw();
  const around = ancestors(thing);
  for (const group of around) group.open = true;
  Object.assign(state, { pass: thing.pass, top: around.includes(state.top) ? state.top : around[0] });
  camera.scale = Math.max(camera.scale, 0.9);
  draw();
  const { left, top, width, height } = byId("picture").getBoundingClientRect();
  bringAnchorTo(thing, { x: left + width / 2, y: top + height / (thing.open ? 8 : 2.5) });
}

// A click in the picture, after which the part stays under the pointer. Gives what is then selected.
function activate(part) {
  if (part.kind === "port") {
    show(part.other);
    return part.other;
  }
  const anchor = anchorOf(part);
  if (part.members) part.open = !part.open;
  select(part);
  draw();
  bringAnchorTo(part, anchor);
  return part;
}

function collapse() {
  for (const group of PAGE_DATA[state.view].groups) group.open = group.path === "";
  if (state.top) showAlone(state.top);
}

// All of the picture, whatever the camera sees of it.
function pictureAsSvg() {
  const { x, y, width, height } = byId("scene").getBBox(),
    copy = byId("picture").cloneNode(true);
  copy.querySelector("#scene").removeAttribute("transform");
  copy.removeAttribute("id");
  const page = { x: x - 8, y: y - 8, width: width + 16, height: height + 16 };
  fill(copy, { viewBox: Object.values(page).join(" "), width: page.width, height: page.height }, []);
  copy.prepend(
    svg("style", {}, document.querySelector("style").textContent),
    svg("rect", { ...page, fill: "#fff" }),
  );
  return new XMLSerializer().serializeToString(copy);
}

function savePicture() {
  const name = state.view === "memory" ? "memory" : `${state.pass}-${state.view}`;
  html("a", {
    download: `${name}.svg`,
    href: `data:image/svg+xml,${encodeURIComponent(pictureAsSvg())}`,
  }).click();
}

function start() {
  connectDiagram(OPERATIONS, "operations");
  connectDiagram(LAUNCHES, "launches");
  connectBuffers();
  byId("title").textContent = PAGE_DATA.title;
  byId("totals").textContent = [
    PAGE_DATA.target,
    counted(PROGRAM.launches, "launch", "launches"),
    withPrefix(PROGRAM.flops, "FLOP"),
    `${withPrefix(PROGRAM.bytes, "B")} moved`,
    `${withPrefix(PROGRAM.arena, "B")} of arena`,
  ].join(" · ");
  for (const button of byId("views").children)
    button.onclick = () => switchTo(button.dataset.view, state.pass);
  for (const button of byId("passes").children)
    button.onclick = () => switchTo(state.view, button.dataset.pass);
  byId("search").oninput = drawDetails;
  byId("zoom-in").onclick = () => zoomCamera(1.3);
  byId("zoom-out").onclick = () => zoomCamera(1 / 1.3);
  byId("fit").onclick = () => fitCamera(0);
  byId("collapse").onclick = collapse;
  byId("save").onclick = savePicture;
  addEventListener("resize", () => state.view === "memory" && drawMemory());
  followPointer(byId("picture"));
  switchTo(state.view, state.pass);
}

start();
