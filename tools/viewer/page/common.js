"use strict";
// Elements, numbers, and what follows from the data. Text only ever becomes a text node.

const SVG = "http://www.w3.org/2000/svg";
const PASSES = ["forward", "backward", "optimiser"];
const { operations: OPERATIONS, launches: LAUNCHES, program: PROGRAM, origins: ORIGINS } = PAGE_DATA;

const byId = (id) => document.getElementById(id);

// An attribute whose value is a function is a listener.
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) => fill(document.createElementNS(SVG, tag), attributes, children);
const link = (text, click) => html("button", { class: "link", click }, text);

const sum = (values) => values.reduce((total, value) => total + value, 0);
const largest = (values) => values.reduce((most, value) => Math.max(most, value), 0);
const distinct = (values) => [...new Set(values)];
const withCommas = (count) => count.toLocaleString("en");
const counted = (count, one, many = `${one}s`) => `${withCommas(count)} ${count === 1 ? one : many}`;

function withPrefix(amount, unit) {
  const rounded = Number(amount.toPrecision(3));
  const power = rounded ? Math.min(5, Math.floor(Math.log10(rounded) / 3)) : 0;
  return `${Number((rounded / 1000 ** power).toPrecision(3))} ${["", "k", "M", "G", "T", "P"][power]}${unit}`;
}

// A diagram's items and groups are both "parts". Each gets its parent, and a group the sums of its members.
function connectDiagram(diagram, view) {
  diagram.part = (number) => (number >= 0 ? diagram.items[number] : diagram.groups[~number]);
  diagram.items.forEach((item, number) => {
    Object.assign(item, {
      number,
      view,
      readers: [],
      count: 1,
      inputs: distinct(item.inputs).map(diagram.part),
    });
    for (const input of item.inputs) input.readers.push(item);
  });
  const connect = (group, pass) => {
    Object.assign(group, { view, pass, members: group.members.map(diagram.part), open: group.path === "" });
    for (const port of group.ports) Object.assign(port, { kind: "port", other: diagram.part(port.other) });
    for (const member of group.members) {
      member.parent = group;
      if (member.members) connect(member, pass);
    }
    for (const key of ["count", "flops", "bytes"])
      group[key] = sum(group.members.map((member) => member[key] ?? 0));
    return group;
  };
  for (const [pass, number] of Object.entries(diagram.roots))
    diagram.roots[pass] = connect(diagram.part(number), pass);
}

function connectBuffers() {
  for (const buffer of PROGRAM.buffers)
    if (buffer) Object.assign(buffer, { view: "memory", writers: [], readers: [] });
  for (const launch of LAUNCHES.items) {
    for (const [key, role] of [
      ["reads", "readers"],
      ["writes", "writers"],
    ]) {
      launch[key] = launch[key].map((number) => PROGRAM.buffers[number]);
      for (const buffer of launch[key]) buffer[role].push(launch);
    }
  }
}

const ancestors = (part) => (part.parent ? [...ancestors(part.parent), part.parent] : []);
const itemsIn = (part) => (part.members ? part.members.flatMap(itemsIn) : [part]);
const instanceOf = (part) => [...ancestors(part), part].findLast((each) => each.path)?.path ?? "";
const placeOf = ({ file, line }) => `${file.split("/").pop()}:${line}`;
