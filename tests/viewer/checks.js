// What holds for every page. EXPECTED is what `nsmc check --json` prints, and the title.
const click = (element) => element.dispatchEvent(new MouseEvent("click", { bubbles: true }));
// Whatever is on top at the middle of the box's first line, as a mouse would find it.
function pointAt(box) {
  const { left, width, top, height } = box.querySelector("text").getBoundingClientRect();
  click(document.elementFromPoint(left + width / 2, top + height / 2));
}
const press = (text) =>
  click([...document.querySelectorAll("button")].find((button) => button.textContent === text));
const boxes = () => [...document.querySelectorAll("#picture .box")];
const boxSaying = (text) =>
  boxes().find((box) => [text, `▸ ${text}`, `▾ ${text}`].includes(box.querySelector("text").textContent));
const panel = () => byId("details").textContent;

function checkGeometry({ boxes: placed, links, width, height }) {
  const apart = (a, b) =>
    2 * Math.abs(a.x - b.x) >= a.width + b.width || 2 * Math.abs(a.y - b.y) >= a.height + b.height;
  placed.forEach((box, i) => {
    check(
      placed.slice(0, i).every((other) => apart(box, other)),
      `${box.part.title} overlaps nothing`,
    );
    check(
      box.x - box.width / 2 > -3 && box.x + box.width / 2 < width + 3 && box.y + box.height / 2 < height + 1,
      `${box.part.title} is in its frame`,
    );
    if (box.inside) checkGeometry(box.inside);
  });
  check(
    links.every(({ path }) => !/NaN|undefined/.test(path)),
    "every arrow has a route",
  );
}

for (const diagram of [OPERATIONS, LAUNCHES]) {
  const roots = Object.values(diagram.roots);
  check(sum(roots.map((root) => root.count)) === diagram.items.length, "every item is in one group");
  for (const period of [2, 1]) {
    diagram.groups.forEach((group, i) => (group.open = i % period === 0));
    for (const root of roots) checkGeometry(arrange(root));
  }
  for (const group of diagram.groups) group.open = group.path === "";
}

const running = LAUNCHES.items.filter((launch) => !launch.setup);
check(running.length === EXPECTED.launches, "the launches are those of `check`");
check(sum(running.map((launch) => launch.flops)) === EXPECTED.flops, "so are the FLOPs");
check(sum(running.map((launch) => launch.bytes)) === EXPECTED.bytes_moved, "and the bytes");
check(
  PROGRAM.arena === EXPECTED.arena_bytes && largest(liveBytes(temporaries())) <= PROGRAM.arena,
  "the live buffers fit the arena",
);

const spans = temporaries().flatMap(({ bytes, place, readers, writers }) => {
  check(
    [...readers, ...writers].every(({ number }) => place.first <= number && number <= place.last),
    "a buffer lives while it is used",
  );
  return Array.from({ length: place.copies }, (_, copy) => ({
    ...place,
    start: place.offset + copy * place.stride,
    bytes,
  }));
});
const clash = (a, b) =>
  a.first <= b.last && b.first <= a.last && a.start < b.start + b.bytes && b.start < a.start + a.bytes;
check(
  spans.every((a, i) => spans.every((b, j) => j >= i || !clash(a, b))),
  "no two buffers are drawn over each other",
);
