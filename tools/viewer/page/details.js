"use strict";
// The side panel: what is known of the selected thing.

const MOST_ROWS = 12;

// Each pattern is a group whose name is the class of what it matches.
const NSM_WORDS =
  /(?<string>"(?:\\.|[^"\\])*")|(?<comment>#.*)|\b(?<keyword>and|else|fn|for|if|in|not|or|param|return|minimize|sample)\b|\b(?<number>\d[\d.]*(?:e[-+]?\d+)?)/g;
const C_WORDS =
  /(?<comment>\/\/.*)|\b(?<keyword>const|else|extern|float|for|if|int|i64|vec|return|static|void|__\w+__)\b|\b(?<number>\d[\d.]*(?:e[-+]?\d+)?f?)/g;

function coloured(text, words) {
  const pieces = [];
  let end = 0;
  for (const match of text.matchAll(words)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name]);
    pieces.push(text.slice(end, match.index), html("span", { class: kind }, match[0]));
    end = match.index + match[0].length;
  }
  return [...pieces, text.slice(end)];
}

const section = (title, body) => body && [html("h3", {}, title), body];
const heading = (title, ...notes) => [
  html("h2", {}, title),
  html("p", {}, notes.filter(Boolean).join(" · ")),
];
const figures = (...pairs) =>
  html(
    "div",
    { class: "figures" },
    pairs.filter(Boolean).map(([value, name]) => html("div", {}, html("b", {}, value), name)),
  );

// Long tables wait for a click.
function table(kind, things, cellsOf, most = MOST_ROWS) {
  const rows = things.slice(0, most).map((thing) =>
    html(
      "tr",
      {},
      cellsOf(thing).map((cell) => html("td", {}, cell)),
    ),
  );
  const showMore = () => whole.replaceWith(table(kind, things, cellsOf, 10 * most));
  const more = things.length > most && link(`${withCommas(things.length - most)} more`, showMore);
  const whole = html("div", {}, html("table", { class: kind }, rows), more);
  return things.length > 0 && whole;
}

const facts = (pairs) =>
  table(
    "facts",
    Object.entries(pairs).filter(([, value]) => value),
    (pair) => pair,
  );
const linkTo = (thing, text = thing.title) => link(text, () => show(thing));
const operationTable = (items) =>
  table("amounts", items, (item) => [linkTo(item), instanceOf(item), item.subtitle]);
const bufferTable = (buffers) =>
  table("amounts", buffers, (buffer) => [
    buffer.place ? linkTo(buffer, buffer.name) : buffer.name,
    buffer.shape,
    withPrefix(buffer.bytes, "B") + (buffer.place?.stride ? " for each thread" : ""),
  ]);
const launchTable = (launches) =>
  table("amounts", launches, (launch) => [
    linkTo(launch),
    html("span", { class: launch.pass }, launch.pass),
    instanceOf(launch),
    withPrefix(launch.flops, "FLOP"),
  ]);
const largestFirst = (things, key) => [...things].sort((a, b) => b[key] - a[key]);

function sourceLine(place, notes) {
  // The user's own models/nn.nsm has the same name as the library's.
  const namesakes = PAGE_DATA.files.filter((each) => each.name === place.file);
  const file = namesakes.find((each) => each.library === Boolean(place.caller)) ?? namesakes[0];
  file.lines ??= file.text.split("\n");
  return [
    html(
      "p",
      { title: place.file },
      html("b", {}, placeOf(place)),
      notes.map((note) => note && ` · ${note}`),
    ),
    html("pre", { class: "line" }, coloured(file.lines[place.line - 1].trim(), NSM_WORDS)),
  ];
}

// Each line once, and then the user's own calls that led to those of the library.
function sourceLines(items) {
  const origins = distinct(items.flatMap((item) => item.origins))
    .map((number) => ORIGINS[number])
    .filter((origin) => origin.file);
  const lines = new Map();
  const note = (place, ...notes) => {
    const key = `${place.file}:${place.line}`;
    lines.set(key, { place, notes: distinct([...(lines.get(key)?.notes ?? []), ...notes]) });
  };
  for (const origin of origins) note(origin, origin.pass);
  for (const { caller } of origins) if (caller) note(caller, "your call");
  return table("", [...lines.values()], ({ place, notes }) => [sourceLine(place, notes)], MOST_ROWS / 2);
}

function launchDetails(launch) {
  const kernel = PROGRAM.kernels[launch.kernel];
  const uses = LAUNCHES.items.filter((each) => each.kernel === launch.kernel).length;
  const calls = [
    launch.parts > 1 && `${launch.parts} parts`,
    launch.bands > 1 && `${launch.bands} bands`,
    counted(launch.tasks, PROGRAM.language === "CUDA" ? "block" : "task"),
    launch.setup && "in the setup",
    launch.library && "perhaps by cuBLASLt",
  ];
  const isRepeated = launch.pass === "backward" && launch.passes === "forward";
  const passes = isRepeated ? "forward, computed again for the backward pass" : launch.passes;
  return [
    heading(launch.title, `launch ${launch.number}`, passes, instanceOf(launch)),
    figures(
      [withPrefix(launch.flops, "FLOP"), "arithmetic"],
      [withPrefix(launch.bytes, "B"), "read and written"],
      [(launch.flops / launch.bytes).toFixed(1), "FLOP for each byte"],
    ),
    section("Source", sourceLines([launch])),
    section("Reads", bufferTable(launch.reads)),
    section("Writes", bufferTable(launch.writes)),
    section(
      `Runs as ${calls.filter(Boolean).join(", ")}`,
      table("", launch.loops, (loops) => [loops], 4),
    ),
    section(`Generated ${PROGRAM.language}`, [
      html("p", {}, kernel.name, uses > 1 && `, which ${uses} launches share`),
      html("pre", { id: "code" }, coloured(kernel.source, C_WORDS)),
    ]),
  ];
}

function operationDetails(item) {
  return [
    heading(item.title, item.pass, instanceOf(item)),
    section(
      "Result",
      facts({
        shape: item.subtitle,
        [item.kind === "variable" || item.kind === "result" ? "variable" : "attributes"]: item.attributes,
        arithmetic: item.flops && withPrefix(item.flops, "FLOP"),
      }),
    ),
    section("Source", sourceLines([item])),
    section("Operands", operationTable(item.inputs)),
    section("Read by", operationTable(item.readers)),
    section(
      "Kernels from this line",
      launchTable(LAUNCHES.items.filter((launch) => launch.origins.includes(item.origins[0]))),
    ),
  ];
}

function groupDetails(group) {
  const fused = group.view === "launches",
    items = itemsIn(group),
    { block } = group;
  const own = group.members.filter((member) => !member.block).flatMap(itemsIn);
  return [
    heading(group.path || group.title, block?.name ?? group.kind, group.pass),
    figures(
      block && [withCommas(block.parameters), "parameters"],
      [withCommas(group.count), fused ? "launches" : "operations"],
      [withPrefix(group.flops, "FLOP"), fused ? "arithmetic" : "in products"],
      fused && [withPrefix(group.bytes, "B"), "moved"],
    ),
    group !== state.top && link("Show it alone", () => showAlone(group)),
    section("Shapes of its first call", block && facts({ takes: block.input, gives: block.output })),
    section("Source", sourceLines(own)),
    section("Largest kernels", fused && launchTable(largestFirst(items, "flops"))),
  ];
}

function bufferDetails(buffer) {
  const { offset, first, last, copies } = buffer.place;
  return [
    heading(
      `${buffer.name} ${buffer.shape}`,
      BUFFER_KINDS[kindOfBuffer(buffer)],
      instanceOf(buffer.writers[0]),
    ),
    figures(
      [withPrefix(buffer.bytes, "B"), copies > 1 ? `for each of ${copies} threads` : "in size"],
      [withPrefix(offset, "B"), "into the arena"],
      [`${first} to ${last}`, "the launches that it lives through"],
    ),
    section("Source", sourceLines(buffer.writers)),
    section("Written by", launchTable(buffer.writers)),
    section("Read by", launchTable(buffer.readers)),
  ];
}

function memoryOverview() {
  const buffers = temporaries(),
    total = sum(buffers.map(({ bytes, place }) => bytes * place.copies));
  return [
    heading("The memory plan", "Every intermediate value has a fixed place in one arena. Click a buffer."),
    figures(
      [withPrefix(PROGRAM.arena, "B"), "the arena"],
      [withPrefix(largest(liveBytes(buffers)), "B"), "live at most"],
      [withPrefix(total, "B"), `in ${counted(buffers.length, "buffer")}`],
    ),
    section(
      "Largest buffers",
      table("amounts", largestFirst(buffers, "bytes"), (buffer) => [
        linkTo(buffer, buffer.name),
        instanceOf(buffer.writers[0]),
        buffer.shape,
        withPrefix(buffer.bytes, "B"),
      ]),
    ),
  ];
}

function graphOverview() {
  const rows = Object.values(LAUNCHES.roots),
    setup = LAUNCHES.items.length - PROGRAM.launches;
  return [
    heading(
      state.view === "launches" ? "Fused kernels" : "Operations",
      "Click a block to open or close it, and anything else for its source. Bars compare the FLOPs of neighbours.",
    ),
    PAGE_DATA.loops > 0 &&
      html("p", {}, "The functions of iterate are compiled on their own, and are not shown."),
    section(
      "After fusion",
      table("amounts", rows, (root) => [
        html("span", { class: root.pass }, root.pass),
        counted(root.count, "launch", "launches"),
        `${withPrefix(root.bytes, "B")} moved`,
        withPrefix(root.flops, "FLOP"),
      ]),
    ),
    setup > 0 &&
      html(
        "p",
        {},
        `The heading leaves out ${withCommas(setup)} of these, the setup, which does not run each time.`,
      ),
    section("Largest kernels", launchTable(largestFirst(LAUNCHES.items, "flops"))),
  ];
}

function searchResults(query) {
  const matches = (text) => text.toLowerCase().includes(query.toLowerCase());
  const diagram = state.view === "operations" ? OPERATIONS : LAUNCHES;
  const groups = diagram.groups.filter(
    (group) => group.block && matches(`${group.path} ${group.block.name}`),
  );
  const places = ORIGINS.map((origin) =>
    [origin, origin.caller].some((place) => place?.file && placeOf(place) === query),
  );
  const launches = LAUNCHES.items.filter((launch) =>
    /^\d+$/.test(query)
      ? launch.number === Number(query)
      : matches(`${launch.title} ${PROGRAM.kernels[launch.kernel].name}`) ||
        launch.origins.some((number) => places[number]),
  );
  return [
    heading(query, counted(groups.length, "block"), counted(launches.length, "launch", "launches")),
    section(
      "Blocks",
      table("amounts", groups, (group) => [
        linkTo(group, group.path || group.title),
        group.block.name,
        group.pass,
      ]),
    ),
    section("Kernels", launchTable(launches)),
  ];
}

function detailsOf(thing) {
  if (!thing) return state.view === "memory" ? memoryOverview() : graphOverview();
  if (thing.members) return groupDetails(thing);
  return { operations: operationDetails, launches: launchDetails, memory: bufferDetails }[thing.view](thing);
}

function drawDetails() {
  const query = byId("search").value.trim();
  byId("details").replaceChildren(html("div", {}, query ? searchResults(query) : detailsOf(state.selected)));
  byId("details").scrollTop = 0;
}
