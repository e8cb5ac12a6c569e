// Numbers as text, scales, and the frame of a plot.
"use strict";

const INK = "#1c2330",
  GREY = "#7b8494",
  GRID = "#e7eaef";

const superscript = whole => [...String(whole)].map(digit => "⁰¹²³⁴⁵⁶⁷⁸⁹"[digit] ?? "⁻").join("");

// To so many significant digits. With `trim`, zeros at the end go. `plain` says whether to do without a power of
// ten; by default the number's size does.
function formatNumber(value, digits = 3, trim = false, plain = undefined) {
  if (!Number.isFinite(value)) return "–";
  if (value === 0) return "0";
  const [mantissa, exponent] = value
    .toExponential(digits - 1)
    .split("e")
    .map(Number);
  const show = (number, decimals) =>
    String(trim ? Number(number.toFixed(decimals)) : number.toFixed(decimals)).replace("-", "−");
  return (plain ?? (exponent >= -3 && exponent < 6))
    ? show(Number(value.toPrecision(digits)), Math.max(digits - 1 - exponent, 0))
    : `${show(mantissa, digits - 1)}×10${superscript(exponent)}`.replace(/^(−?)1×/, "$1");
}

const shorten = (text, most) => (text.length > most ? `…${text.slice(1 - most)}` : text);

// "u (m/s)", or with a power "MSE ((m/s)²)".
function withUnits(name, units, power = 1) {
  if (!units || !power) return name;
  return `${name} (${power === 1 ? units : (/^\p{L}+$/u.test(units) ? units : `(${units})`) + superscript(power)})`;
}

// The least and the greatest finite numbers of several lists.
function extent(...lists) {
  let low = Infinity,
    high = -Infinity;
  for (const list of lists)
    for (const value of list)
      if (Number.isFinite(value)) {
        low = Math.min(low, value);
        high = Math.max(high, value);
      }
  return low <= high ? [low, high] : [0, 1];
}

function roundTicks(low, high, most) {
  const least = (high - low) / most,
    unit = 10 ** Math.floor(Math.log10(least));
  const step = unit * [1, 2, 5, 10].find(factor => factor * unit >= least * 0.999);
  const first = Math.ceil(low / step - 1e-3);
  const length = Math.floor(high / step + 1e-3) - first + 1;
  // One number gives no scale.
  return length < 2 ? roundTicks(low, high, most + 1) : Array.from({ length }, (_, i) => (first + i) * step);
}

function logarithmicTicks(low, high, most) {
  const [first, last] = [low, high].map(Math.log10),
    inside = tick => tick >= low && tick <= high;
  if (last - first < 1) return roundTicks(low, high, most);
  const stride = Math.ceil((last - first) / most),
    factors = 3 * (last - first) <= most + 1 ? [1, 2, 5] : [1],
    ticks = [];
  for (let power = Math.floor(first / stride) * stride; power <= last; power += stride)
    ticks.push(...factors.map(factor => Number(`${factor}e${power}`)));
  return ticks.filter(inside);
}

// `place` takes a value to its share of the axis. `margin` is the room to leave at each end, as a share too.
function makeScale([low, high], { log = false, margin = 0 } = {}) {
  const [warp, unwarp] = log ? [Math.log10, power => 10 ** power] : [Number, Number];
  let [from, to] = [warp(low), warp(high)];
  const room = to - from > 1e-9 * Math.abs(to) ? margin * (to - from) : Math.abs(to) / 10 || 1;
  [from, to] = [from - room, to + room];
  const ticks = most => {
    const values = (log ? logarithmicTicks : roundTicks)(unwarp(from), unwarp(to), most);
    const isPowers = log && values.every(value => Number.isInteger(Math.log10(value)));
    // All in one notation.
    const plain = values
      .map(Math.abs)
      .every(size => size === 0 || (size > (isPowers ? 9e-4 : 9e-5) && size < 1e6));
    return values.map(value => ({
      share: (warp(value) - from) / (to - from),
      text: formatNumber(value, 11, true, plain),
    }));
  };
  return {
    place: value => (warp(value) - from) / (to - from),
    value: share => unwarp(from + share * (to - from)),
    ticks,
  };
}

const text = (x, y, content, anchor = "middle", more = {}) =>
  svg("text", { x, y, "text-anchor": anchor, ...more }, content);
const rule = (x1, y1, x2, y2, stroke = INK, more = {}) => svg("line", { x1, y1, x2, y2, stroke, ...more });
const textWidth = content => 7 * content.length;

// The ticks, labels and title around a box {x, y, width, height}. An axis with no label has no numbers either.
function drawAxes(box, { x, y, xLabel, yLabel, title, grid }) {
  const left = box.x,
    right = box.x + box.width,
    top = box.y,
    bottom = box.y + box.height;
  const across = x.ticks(Math.max(box.width / 55, 3)),
    up = y.ticks(Math.max(box.height / 34, 3));
  const labelLeft = Math.max(left - 18 - Math.max(0, ...up.map(tick => textWidth(tick.text))), 12);
  return [
    across.map(({ share, text: label }) => {
      const at = left + share * box.width;
      return [
        grid && rule(at, top, at, bottom, GRID),
        rule(at, bottom, at, bottom + 4),
        xLabel && text(at, bottom + 18, label),
      ];
    }),
    up.map(({ share, text: label }) => {
      const at = bottom - share * box.height;
      return [
        grid && rule(left, at, right, at, GRID),
        rule(left - 4, at, left, at),
        yLabel && text(left - 7, at + 4, label, "end"),
      ];
    }),
    svg("rect", { ...box, fill: "none", stroke: INK }),
    xLabel && text((left + right) / 2, bottom + 37, xLabel, "middle", { "font-size": 14 }),
    yLabel &&
      text(0, 0, yLabel, "middle", {
        "font-size": 14,
        transform: `translate(${labelLeft} ${(top + bottom) / 2}) rotate(-90)`,
      }),
    title && text((left + right) / 2, top - 9, title, "middle", { "font-size": 15, "font-weight": "bold" }),
  ];
}
