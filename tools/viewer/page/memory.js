"use strict";
// The arena over the launches of one run: how much of it is live, and where each buffer lies.

const BUFFER_KINDS = {
  kept: "forward, kept for later passes",
  forward: "forward",
  backward: "backward",
  optimiser: "optimiser",
};

const temporaries = () => PROGRAM.buffers.filter((buffer) => buffer?.place);

function kindOfBuffer({ writers, readers }) {
  const pass = writers[0].pass;
  return pass === "forward" && readers.some((reader) => reader.pass !== "forward") ? "kept" : pass;
}

// For each launch.
function liveBytes(buffers) {
  const changes = new Array(LAUNCHES.items.length + 1).fill(0);
  for (const { bytes, place } of buffers) {
    changes[place.first] += bytes * place.copies;
    changes[place.last + 1] -= bytes * place.copies;
  }
  let live = 0;
  return changes.slice(0, -1).map((change) => (live += change));
}

function ticksUpTo(end, most) {
  const power = 10 ** Math.max(0, Math.floor(Math.log10(end / most)));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((each) => end / each <= most);
  return Array.from({ length: Math.floor(end / step) + 1 }, (_, i) => i * step);
}

// `frame` is in pixels; the contents get functions from launches and bytes to those.
function drawPanel(title, frame, contents) {
  const bytes = Math.max(1, PROGRAM.arena),
    launches = Math.max(1, LAUNCHES.items.length);
  const x = (launch) => frame.left + ((frame.right - frame.left) * launch) / launches;
  const y = (amount) => frame.bottom - ((frame.bottom - frame.top) * amount) / bytes;
  return [
    label(frame.left, frame.top - 10, "strong", title),
    ticksUpTo(bytes, Math.max(2, (frame.bottom - frame.top) / 45)).map((tick) => [
      svg("line", { class: "grid", x1: frame.left, x2: frame.right, y1: y(tick), y2: y(tick) }),
      label(frame.left - 8, y(tick) + 4, "soft end", withPrefix(tick, "B")),
    ]),
    contents(x, y),
    svg("path", { class: "axis", d: `M${frame.left},${frame.top}V${frame.bottom}H${frame.right}` }),
    ticksUpTo(launches, 10).map((tick) => label(x(tick), frame.bottom + 16, "soft middle", withCommas(tick))),
  ];
}

function stackedAreas(buffers, x, y) {
  let below = liveBytes([]);
  return Object.keys(BUFFER_KINDS).map((kind) => {
    const own = liveBytes(buffers.filter((buffer) => kindOfBuffer(buffer) === kind));
    const above = own.map((bytes, launch) => bytes + below[launch]);
    const steps = (levels) =>
      levels.flatMap((level, launch) => [`${x(launch)},${y(level)}`, `${x(launch + 1)},${y(level)}`]);
    const points = [...steps(above), ...steps(below).reverse()].join(" ");
    below = above;
    return svg("polygon", { class: `area ${kind}`, points });
  });
}

function drawBuffer(buffer, x, y) {
  const { offset, stride, copies, first, last } = buffer.place;
  const corners = Array.from({ length: copies }, (_, copy) => offset + copy * stride);
  const d = corners
    .map((start) => `M${x(first)},${y(start)}H${x(last + 1)}V${y(start + buffer.bytes)}H${x(first)}Z`)
    .join("");
  const classes = `buffer ${kindOfBuffer(buffer)}${buffer === state.selected ? " selected" : ""}`;
  const words = [buffer.name, buffer.shape, withPrefix(buffer.bytes, "B"), instanceOf(buffer.writers[0])];
  buffer.element = svg(
    "path",
    { class: classes, d, click: () => show(buffer) },
    svg("title", {}, words.join("  ")),
  );
  return buffer.element;
}

function drawLegend(buffers, left, top) {
  const present = new Set(buffers.map(kindOfBuffer));
  return Object.entries(BUFFER_KINDS)
    .filter(([kind]) => present.has(kind))
    .map(([kind, text]) => {
      const x = left;
      left += 44 + 6 * text.length;
      return [
        svg("rect", { class: `area ${kind}`, x, y: top - 10, width: 12, height: 12, rx: 2 }),
        label(x + 18, top, "", text),
      ];
    });
}

function drawMemory() {
  const { clientWidth: width, clientHeight: height } = byId("picture");
  const buffers = temporaries(),
    sides = { left: 76, right: width - 28 },
    split = Math.round(0.36 * height);
  byId("picture").replaceChildren(
    svg(
      "g",
      { id: "scene" },
      drawLegend(buffers, sides.left, 28),
      drawPanel("Live buffers", { ...sides, top: 66, bottom: split }, (x, y) => stackedAreas(buffers, x, y)),
      drawPanel("Their places in the arena", { ...sides, top: split + 58, bottom: height - 76 }, (x, y) =>
        buffers.map((buffer) => drawBuffer(buffer, x, y)),
      ),
      label((sides.left + sides.right) / 2, height - 40, "soft middle", "Launch"),
    ),
  );
}
