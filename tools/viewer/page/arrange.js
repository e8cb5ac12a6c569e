"use strict";
// Graphviz laid out each group with all its members closed. Opening one keeps the rows and their order, and
// makes room by moving its neighbours apart.

const FRAME = { heading: 26, top: 36, side: 14, bottom: 12 };
const ROW_GAP = 20,
  LANE_GAP = 6,
  MOST_WAVERING = 45;

// Gives a function from an old x to a new one. Room is made at the sides of each box that has grown, and
// serves all the rows.
function widening(boxes) {
  const gaps = [];
  for (const box of boxes
    .filter((each) => each.width > each.closedWidth)
    .sort((a, b) => a.closedWidth - b.closedWidth)) {
    for (const side of [-1, 1]) {
      const at = box.x + side * (box.closedWidth / 2 - 2);
      const present = sum(
        gaps
          .filter((gap) => (gap.at - box.x) * (gap.at - at) <= 0 && gap.at !== box.x)
          .map((gap) => gap.size),
      );
      gaps.push({ at, size: Math.max(0, (box.width - box.closedWidth) / 2 - present) });
    }
  }
  return (x) => x + sum(gaps.map((gap) => (gap.at < x ? gap.size : 0)));
}

function findRows(boxes, widen) {
  const rows = [];
  for (const box of [...boxes].sort((a, b) => a.y - b.y)) {
    if (!rows.length || box.y > rows.at(-1).closedY + 4)
      rows.push({ closedY: box.y, height: 0, travel: 0, taken: [] });
    box.row = rows.length - 1;
    rows.at(-1).taken.push({ middle: widen(box.x), reach: box.width / 2 });
    rows.at(-1).height = Math.max(rows.at(-1).height, box.height);
  }
  return rows;
}

// The x at which a chain of cubic curves, given as x, y, x, y..., passes the height y.
function crossing(points, y) {
  let start = 0;
  while (start + 13 < points.length && (points[start + 1] - y) * (points[start + 7] - y) > 0) start += 6;
  const along = (i, t) =>
    (1 - t) ** 3 * points[i] +
    3 * t * (1 - t) * ((1 - t) * points[i + 2] + t * points[i + 4]) +
    t ** 3 * points[i + 6];
  const descends = points[start + 7] > points[start + 1];
  let t = 0.5;
  for (let step = 0.25; step > 0.001; step /= 2) t += along(start + 1, t) < y === descends ? step : -step;
  return along(start, t);
}

// Where an arrow meets a box: at the port for its other end, if the box is open.
function meeting(box, other, entry, x, widen) {
  const ports =
    box.inside?.boxes.filter(({ part }) => part.entry === entry && part.other.pass === box.part.pass) ?? [];
  const port =
    ports.length === 1 ? ports[0] : ports.find(({ part }) => part.other === (other.part.other ?? other.part));
  const offset = port
    ? port.x - box.inside.width / 2
    : Math.max(-0.3, Math.min(0.3, (x - box.x) / box.closedWidth)) * box.closedWidth;
  return { row: box.row, x: widen(box.x) + offset };
}

// The x at which an arrow leaves its first row, passes each of those between, and enters its last. It goes
// straight on where Graphviz's curve only wavers.
function lanes([from, to, ...points], boxes, rows, widen) {
  const first = boxes[from],
    last = boxes[to],
    direction = Math.sign(last.row - first.row);
  const stops = [meeting(first, last, false, points[0], widen)];
  for (let row = first.row + direction; row !== last.row; row += direction) {
    const { closedY, taken } = rows[row],
      straight = stops.at(-1).x,
      curved = widen(crossing(points, closedY));
    const free = taken.every(({ middle, reach }) => Math.abs(straight - middle) > reach + LANE_GAP);
    const x = free && Math.abs(straight - curved) < MOST_WAVERING ? straight : curved;
    taken.push({ middle: x, reach: 0 });
    stops.push({ row, x });
  }
  const end = meeting(last, first, true, points.at(-2), widen),
    straight = stops.at(-1).x;
  if (Math.abs(end.x - straight) < 2 * LANE_GAP && !last.inside) end.x = straight;
  return { from, to, direction, stops: [...stops, end] };
}

function pathThrough({ from, to, direction, stops }, boxes, rows) {
  const edge = (thing, side) => thing.y + (side * direction * thing.height) / 2;
  let path = `M${stops[0].x},${edge(boxes[from], 1)}`;
  for (let i = 1; i < stops.length; i++) {
    const leaves = edge(rows[stops[i - 1].row], 1);
    const arrives = edge(rows[stops[i].row], -1) - (i === stops.length - 1 ? 6 * direction : 0);
    const middle = (leaves + arrives) / 2;
    path += `V${leaves}C${stops[i - 1].x},${middle} ${stops[i].x},${middle} ${stops[i].x},${arrives}`;
  }
  return `${path}V${edge(boxes[to], -1)}`;
}

// Out of the bottom of one box, along the lane, and into the top of the other.
function pathOnBus(first, last, lane, rows) {
  const side = (box) => box.x + 0.38 * box.width,
    turn = 5;
  const leaves = rows[first.row].y + rows[first.row].height / 2 + turn;
  const arrives = rows[last.row].y - rows[last.row].height / 2 - 2 * turn - 1;
  const along = Math.sign(arrives - leaves) * Math.min(turn, Math.abs(arrives - leaves) / 2);
  return (
    `M${side(first)},${first.y + first.height / 2}V${leaves - turn}q0,${turn} ${turn},${turn}` +
    `H${lane - turn}q${turn},0 ${turn},${along}V${arrives - along}q0,${along} ${-turn},${along}` +
    `H${side(last) + turn}q${-turn},0 ${-turn},${turn}V${last.y - last.height / 2}`
  );
}

// The inside of a group: {width, height, boxes, links}. The box of an open member has its own `inside`.
function arrange(group) {
  const layout = PAGE_DATA.layouts[group.layout];
  const boxes = [...group.members, ...group.ports].map((part, i) => {
    const [x, y, width, height] = layout.boxes[i];
    const box = { part, x, y, width, height, closedWidth: width };
    if (part.open) {
      box.inside = arrange(part);
      box.width = Math.max(width + 40, box.inside.width + 2 * FRAME.side);
      box.height = box.inside.height + FRAME.top + FRAME.bottom;
    }
    return box;
  });
  const widen = widening(boxes),
    rows = findRows(boxes, widen);
  const arrows = layout.arrows.map((arrow) => lanes(arrow, boxes, rows, widen));

  // An arrow that goes far sideways between two rows needs more of a gap.
  for (const { stops } of arrows) {
    for (let i = 1; i < stops.length; i++) {
      const below = rows[Math.max(stops[i - 1].row, stops[i].row)];
      below.travel = Math.max(below.travel, Math.abs(stops[i].x - stops[i - 1].x));
    }
  }
  let height = -ROW_GAP;
  for (const row of rows) {
    height += ROW_GAP + Math.min(2 * ROW_GAP, row.travel / 10) + row.height;
    row.y = height - row.height / 2;
  }
  for (const box of boxes) Object.assign(box, { x: widen(box.x), y: rows[box.row].y });
  const hubs = distinct(group.links.map((each) => each.hub)).filter((hub) => hub !== undefined);
  const laneOf = (number) => widen(layout.size[0]) + LANE_GAP * (number + 2);
  const paths = new Map(
    arrows.map((arrow) => [`${arrow.from} ${arrow.to}`, pathThrough(arrow, boxes, rows)]),
  );
  const links = group.links.map((each) => ({
    ...each,
    path:
      paths.get(`${each.from} ${each.to}`) ??
      pathOnBus(boxes[each.from], boxes[each.to], laneOf(hubs.indexOf(each.hub)), rows),
  }));
  return {
    group,
    width: hubs.length ? laneOf(hubs.length - 1) : widen(layout.size[0]),
    height,
    boxes,
    links,
  };
}
