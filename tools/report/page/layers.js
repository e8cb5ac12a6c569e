// The values of pictures, as encode_layer in samples.c writes them.
"use strict";

// A list of rows, with NaN for what is missing.
function decodeLayer(layer) {
  const bytes = atob(layer.codes),
    width = bytes.length / 2 / layer.ranges.length;
  return layer.ranges.map(([low, high], row) =>
    Array.from({ length: width }, (_, i) => {
      const at = 2 * (row * width + i),
        code = bytes.charCodeAt(at) + 256 * bytes.charCodeAt(at + 1);
      return code === 0xffff ? NaN : low + ((high - low) * code) / 0xfffe;
    }),
  );
}

// The part of each frame that belongs to a view.
const framesIn = (view, layer) =>
  decodeLayer(layer).map(frame => frame.slice(view.first, view.first + view.count));
const coordinatesOf = view => view.coordinates.map(layer => decodeLayer(layer)[0]);
