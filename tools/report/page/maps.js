// Fields as colours. A surface has the labels and ranges of its two axes, and paints a list of values.
"use strict";

// Points along viridis (van der Walt and Smith, CC0), and a scale whose lightness falls alike to each side of zero.
const SEQUENTIAL = ["440154", "472d7b", "3b528b", "2c728e", "21918c", "28ae80", "5ec962", "addc30", "fde725"];
const DIVERGING = ["1a3f8f", "3f6fb8", "789fd4", "b9cde8", "f8f8f8", "edc0b3", "d8866f", "b54d38", "831511"];
const NO_VALUE = [200, 200, 200];

function makePalette(stops) {
  const part = (stop, i) => parseInt(stops[stop].slice(2 * i, 2 * i + 2), 16);
  return Array.from({ length: 257 }, (_, level) => {
    const stop = Math.min(level >> 5, 7),
      share = level / 32 - stop;
    return [0, 1, 2].map(i => Math.round(part(stop, i) * (1 - share) + part(stop + 1, i) * share));
  });
}

// `beyond` tells whether some values lie below and above the range.
function makeColours(stops, range, frames) {
  const palette = makePalette(stops),
    scale = makeScale(range),
    [low, high] = extent(...frames);
  const of = value =>
    Number.isNaN(value) ? NO_VALUE : palette[Math.round(256 * Math.min(Math.max(scale.place(value), 0), 1))];
  return { stops, scale, of, beyond: [scale.place(low) < -0.01, scale.place(high) > 1.01] };
}

// The size that all but one value in 200 of each frame keep within, so that a few do not leave the rest blank.
function usualSize(frames) {
  const sizeOf = frame => {
    const sizes = Float64Array.from(frame)
      .map(Math.abs)
      .filter(size => size > 0)
      .sort();
    return sizes[Math.floor(0.995 * sizes.length)] ?? 0;
  };
  return Math.max(...frames.map(sizeOf)) || 1;
}

function signedColours(frames) {
  const size = usualSize(frames);
  return makeColours(DIVERGING, [-size, size], frames);
}

// For each pixel along an axis, the nearest of some increasing coordinates.
function nearestPlaces(coordinates, scale, pixels) {
  let place = 0;
  return Array.from({ length: pixels }, (_, pixel) => {
    const at = scale.value((pixel + 0.5) / pixels);
    while (place + 1 < coordinates.length && coordinates[place + 1] - at < at - coordinates[place]) place++;
    return place;
  });
}

// Values are [across, up].
function gridSurface([across, up], labels) {
  const ranges = [extent(across), extent(up)],
    [x, y] = ranges.map(range => makeScale(range));
  const paint = (context, width, height, values, colours) => {
    const columns = nearestPlaces(across, x, width),
      rows = nearestPlaces(up, y, height).reverse();
    const image = context.createImageData(width, height),
      shades = values.map(colours.of);
    image.data.fill(255);
    for (let row = 0, at = 0; row < height; row++)
      for (let column = 0; column < width; column++, at += 4) {
        const shade = shades[columns[column] * up.length + rows[row]];
        for (let i = 0; i < 3; i++) image.data[at + i] = shade[i];
      }
    context.putImageData(image, 0, 0);
  };
  return { x, y, ranges, labels, paint };
}

function scatteredSurface([across, up], labels) {
  const ranges = [extent(across), extent(up)],
    [x, y] = ranges.map(range => makeScale(range, { margin: 0.03 }));
  const paint = (context, width, height, values, colours) => {
    const radius = Math.min(0.5 * Math.sqrt((width * height) / values.length), width / 45);
    context.strokeStyle = "#0004";
    values.forEach((value, i) => {
      context.fillStyle = `rgb(${colours.of(value)})`;
      context.beginPath();
      context.arc(x.place(across[i]) * width, (1 - y.place(up[i])) * height, radius, 0, 2 * Math.PI);
      context.fill();
      if (values.length < 2000) context.stroke();
    });
  };
  return { x, y, ranges, labels, paint };
}

function drawImage(box, paint) {
  const [width, height] = [box.width, box.height].map(size => Math.ceil(1.5 * size));
  const canvas = html("canvas", { width, height });
  paint(canvas.getContext("2d", { willReadFrequently: true }), width, height);
  return svg("image", { ...box, href: canvas.toDataURL(), preserveAspectRatio: "none" });
}

// It lies along the top of the box, with a point at an end that some values exceed.
function drawColourBar({ x, y, width }, colours, label) {
  const box = { x: x + 12, y, width: width - 24, height: 12 },
    right = box.x + box.width;
  const paint = (context, pixels, height) => {
    for (let i = 0; i < pixels; i++) {
      context.fillStyle = `rgb(${colours.of(colours.scale.value((i + 0.5) / pixels))})`;
      context.fillRect(i, 0, 1, height);
    }
  };
  const tip = (at, reach, stop) =>
    svg("path", { d: `M${at} ${y}l${reach} 6L${at} ${y + 12}z`, fill: `#${colours.stops.at(stop)}` });
  return [
    drawImage(box, paint),
    colours.beyond[0] && tip(box.x, -10, 0),
    colours.beyond[1] && tip(right, 10, -1),
    colours.scale.ticks(Math.min(Math.max(box.width / 62, 3), 8)).map(tick => {
      const at = box.x + tick.share * box.width;
      return [rule(at, y + 12, at, y + 16), text(at, y + 30, tick.text)];
    }),
    text(x + width / 2, y + 48, shorten(label, Math.floor(width / 7)), "middle", { "font-size": 14 }),
  ];
}

// Panels {title, values, colours, label} on one surface, in rows. Neighbours in the last row with the same colours
// share a bar. `shape` is a panel's height over its width.
function mapFigure(name, surface, panels, { shape, caption }) {
  const columns = Math.min(panels.length, 4),
    rows = Math.ceil(panels.length / columns),
    left = 76,
    gap = 34,
    top = 30;
  const width = Math.floor(Math.min((1200 - left) / columns - gap, 400 / shape, 420)),
    height = Math.round(width * shape);
  const boxOf = i => ({
    x: left + (i % columns) * (width + gap),
    y: top + Math.floor(i / columns) * (height + 40),
    width,
    height,
  });
  const barsTop = boxOf(panels.length - 1).y + height + 52,
    lastRow = panels.slice(-columns);
  const maps = panels.map((panel, i) => [
    drawImage(boxOf(i), (...canvas) => surface.paint(...canvas, panel.values, panel.colours)),
    drawAxes(boxOf(i), {
      x: surface.x,
      y: surface.y,
      title: panel.title,
      xLabel: i >= (rows - 1) * columns && surface.labels[0],
      yLabel: i % columns === 0 && surface.labels[1],
    }),
  ]);
  const bars = lastRow.map((panel, i) => {
    const sharing = lastRow.filter(other => other.colours === panel.colours).length;
    return (
      panel.colours !== lastRow[i - 1]?.colours &&
      drawColourBar(
        { x: boxOf(i).x, y: barsTop, width: sharing * (width + gap) - gap },
        panel.colours,
        panel.label,
      )
    );
  });
  return figure(name, left + columns * (width + gap), barsTop + 56, [maps, bars], caption);
}
