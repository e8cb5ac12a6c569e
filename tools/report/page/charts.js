// Plots of lines. A series has `x`, `y` and a `colour`, and may have a `name` for the legend, a `dash`, `dots`, a
// `width`, an `opacity`, and a `band` of half-widths around it.
"use strict";

// Distinct for readers with a colour deficiency too; after these they repeat, dashed.
const LINE_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#8c6d31"];
const lineStyle = number => ({
  colour: LINE_COLOURS[number % 8],
  dash: [undefined, "9 3", "2 3"][Math.floor(number / 8) % 3],
});
const PERSISTENCE_STYLE = { name: "persistence", colour: GREY, dash: "6 4" };
const TRUTH_STYLE = { name: "truth", colour: INK };

const strokeOf = series => ({
  fill: "none",
  stroke: series.colour,
  "stroke-width": series.width ?? 2,
  "stroke-dasharray": series.dash,
  "stroke-opacity": series.opacity,
  "stroke-linejoin": "round",
});

function drawLegend(allSeries, left, right) {
  let x = left,
    y = 14;
  const parts = allSeries.map(series => {
    const name = shorten(series.name, 40),
      width = textWidth(name) + 42;
    if (x > left && x + width > right + 14) [x, y] = [left, y + 19];
    x += width;
    return [
      svg("path", { d: `M${x - width} ${y - 4}h24`, ...strokeOf(series) }),
      text(x - width + 30, y, name, "start"),
    ];
  });
  return { parts, bottom: y + 12 };
}

// What the scales cannot place, such as 0 on a logarithmic one, leaves a gap.
function drawSeries(box, x, y, series) {
  const at = (i, offset = 0) => {
    const place = [
      box.x + x.place(series.x[i] ?? NaN) * box.width,
      box.y + (1 - y.place((series.y[i] ?? NaN) + offset)) * box.height,
    ];
    return place.every(Number.isFinite) ? place.map(value => value.toFixed(1)) : null;
  };
  const points = Array.from(series.x, (_, i) => at(i));
  const edge = sign => points.map((_, i) => at(i, sign * series.band[i])).filter(Boolean);
  const isDot = i => points[i] && (series.dots || !(points[i - 1] || points[i + 1]));
  return [
    series.band &&
      svg("polygon", {
        points: [...edge(1), ...edge(-1).reverse()].join(" "),
        fill: series.colour,
        opacity: 0.2,
      }),
    svg("path", {
      d: points.map((point, i) => (point ? (points[i - 1] ? "L" : "M") + point : "")).join(""),
      ...strokeOf(series),
    }),
    points.map(
      (point, i) => isDot(i) && svg("circle", { cx: point[0], cy: point[1], r: 3, fill: series.colour }),
    ),
  ];
}

// It is logarithmic only if it is asked to be, and has no negative values and some positive ones.
function fitScale(lists, log, margin) {
  const [low, high] = extent(...lists);
  log &&= low >= 0 && high > 0;
  return makeScale(log ? extent(...lists.map(list => list.filter(value => value > 0))) : [low, high], {
    log,
    margin,
  });
}

// `mark` is {x, text}: a vertical line. `yRange` holds values that the axis must reach.
function drawPlot(box, allSeries, { xLog, yLog, yRange = [], mark, ...labels }) {
  const bands = allSeries
    .filter(series => series.band)
    .flatMap(series => [1, -1].map(sign => series.y.map((value, i) => value + sign * series.band[i])));
  const x = fitScale(
    allSeries.map(series => series.x),
    xLog,
    0,
  );
  const y = fitScale([...allSeries.map(series => series.y), ...bands, yRange], yLog, 0.05);
  const markAt = mark && box.x + x.place(mark.x) * box.width;
  return [
    drawAxes(box, { x, y, grid: true, ...labels }),
    mark && [
      rule(markAt, box.y, markAt, box.y + box.height, GREY, { "stroke-dasharray": "2 3" }),
      text(markAt - 5, box.y + box.height - 7, mark.text, "end", { fill: GREY }),
    ],
    allSeries.map(series => drawSeries(box, x, y, series)),
  ];
}

const hasPoints = series =>
  Array.isArray(series.x) && Array.isArray(series.y) && series.y.some(Number.isFinite);

// Nothing if no series has a point.
function lineChart(name, allSeries, { caption, ...options }) {
  allSeries = present(allSeries).filter(hasPoints);
  const width = 580,
    left = 84,
    named = allSeries.filter(series => series.name);
  const legend = drawLegend(named.length > 1 || isComparison() ? named : [], left, width - 20);
  const box = {
    x: left,
    y: legend.bottom + (options.title && legend.parts.length ? 24 : 0),
    width: width - left - 20,
    height: 270,
  };
  return (
    allSeries.length > 0 &&
    figure(name, width, box.y + box.height + 46, [legend.parts, drawPlot(box, allSeries, options)], caption)
  );
}
