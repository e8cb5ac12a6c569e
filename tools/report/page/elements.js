// Building the page. Text only ever enters it as text nodes and attribute values.
"use strict";

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes))
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== undefined) node.setAttribute(name, value);
  node.append(...present(children));
  return node;
}

// Lists may be nested, and may have `false` or `null` in place of what does not apply.
const present = items => items.flat(Infinity).filter(item => item || item === 0);
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// A picture carries its own styles, so that it looks the same once it is saved.
function figure(name, width, height, parts, caption) {
  const style = { "font-family": "Helvetica, Arial, sans-serif", "font-size": 13, fill: INK };
  const picture = svg(
    "svg",
    { width, height, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": name, ...style },
    svg("rect", { width, height, fill: "white" }),
    parts,
  );
  const save = () => {
    const href = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(picture))}`;
    html("a", { href, download: `${name.toLowerCase().replace(/\W+/g, "-")}.svg` }).click();
  };
  return html(
    "figure",
    {},
    picture,
    html("button", { onclick: save }, "Save as SVG"),
    caption && html("figcaption", {}, caption),
  );
}

// A cell is text, or a `td`.
function table(heading, rows) {
  const cell = content => (content instanceof Node ? content : html("td", {}, content));
  return html(
    "div",
    { class: "table" },
    html(
      "table",
      {},
      html(
        "tr",
        {},
        heading.map(title => html("th", {}, title)),
      ),
      rows.map(row => html("tr", {}, row.map(cell))),
    ),
  );
}

// A control has a `node`, unless there is nothing to choose, and `read` gives its value.
function choice(title, names, values = names.map((_, i) => i)) {
  const list = html(
    "select",
    { name: title },
    names.map(name => html("option", {}, name)),
  );
  return {
    node: names.length > 1 && html("label", {}, title, list),
    read: () => values[Math.max(list.selectedIndex, 0)],
  };
}

// Its value runs from 0 to 1. `label` gives the text for one.
function slider(title, steps, label) {
  const input = html("input", { type: "range", name: title, min: 0, max: steps, value: steps });
  const read = () => input.value / Math.max(steps, 1);
  const output = html("output", {}, label(1));
  input.addEventListener("input", () => (output.value = label(read())));
  let timer = null;
  const advance = () => {
    input.value = (Number(input.value) + 1) % (steps + 1);
    input.dispatchEvent(new Event("input", { bubbles: true }));
  };
  const play = event => {
    timer = timer ? clearInterval(timer) : setInterval(advance, Math.min(Math.max(5000 / steps, 60), 500));
    event.target.textContent = timer ? "Pause" : "Play";
  };
  const parts = [html("button", { onclick: play }, "Play"), html("label", {}, title, input, output)];
  return { node: html("span", { class: "player" }, parts), read };
}

// The function, made to keep its last result while its arguments stay the same, as they do while a slider moves.
function keepingLast(compute) {
  let last = null;
  return (...inputs) => {
    if (!last?.inputs.every((input, i) => input === inputs[i])) last = { inputs, result: compute(...inputs) };
    return last.result;
  };
}

// `draw` gets the controls' values, whenever one changes. A section with nothing to draw is left out.
function section(title, controls, draw) {
  const body = html("div");
  const redraw = () =>
    body.replaceChildren(
      ...present([
        draw(Object.fromEntries(Object.entries(controls).map(([key, control]) => [key, control.read()]))),
      ]),
    );
  redraw();
  return (
    body.hasChildNodes() &&
    html(
      "section",
      { id: title.toLowerCase().replace(/\W+/g, "-") },
      html(
        "header",
        { oninput: redraw },
        html("h2", {}, title),
        Object.values(controls).map(control => control.node),
      ),
      body,
    )
  );
}
