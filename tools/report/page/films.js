// The sections that show single runs: their fields, and a latent.
"use strict";

const axisLabel = axis => withUnits(PAGE_DATA.setting.axes[axis].name, PAGE_DATA.setting.axes[axis].units);
const frameAt = (film, share) => Math.round(share * (film.times.length - 1));
const leadTime = (film, frame) => `${formatNumber(film.times[frame], 4, true)} ${timeUnits()}`.trim();
const isLine = film => film.views[0].axes.length === 1;
const runName = film =>
  `trajectory ${film.trajectory}${film.window === null ? "" : `, window ${film.window}`}`;

function filmControls(film, channels) {
  const slices = film.views.map(view =>
    view.fixed < 0 ? "" : `across ${PAGE_DATA.setting.axes[view.fixed].name}`,
  );
  return {
    channel: choice(
      "Field",
      fieldsOf(PAGE_DATA.runs[0])
        .slice(0, channels)
        .map(field => field.name),
    ),
    slice: choice("Slice", slices),
  };
}

const timeControl = film =>
  slider("Lead time", film.times.length - 1, share => leadTime(film, frameAt(film, share)));

// A line is drawn against time, and a plane at one time. `pick` takes all frames to the values that are drawn.
function stageOf(film, view, frame) {
  if (isLine(film))
    return {
      surface: gridSurface([film.times, ...coordinatesOf(view)], [timeLabel(), axisLabel(0)]),
      shape: 0.8,
      pick: frames => frames.flat(),
      place: "",
      when: "",
    };
  const surface = (view.scattered ? scatteredSurface : gridSurface)(
    coordinatesOf(view),
    view.axes.map(axisLabel),
  );
  const [width, height] = surface.ranges.map(([low, high]) => high - low);
  const slice =
    view.fixed < 0
      ? ""
      : `, ${view.scattered ? "near" : "at"} ${axisLabel(view.fixed)} = ${formatNumber(view.at, 4, true)}`;
  return {
    surface,
    shape: Math.min(Math.max(height / width || 1, 0.25), 2),
    pick: frames => frames[frame],
    place: `, at a lead time of ${leadTime(film, frame)}${slice}`,
    when: `, lead time ${leadTime(film, frame)}`,
  };
}

// ---- Fields

function fieldFrames(view, layers) {
  const truth = framesIn(view, layers.truth),
    error = framesIn(view, layers.error);
  const prediction = truth.map((frame, t) => frame.map((value, i) => value + error[t][i]));
  return { truth, error, prediction, spread: layers.spread && framesIn(view, layers.spread) };
}

// Those of one frame, or of all if it is null.
function fieldColours(frames, frame) {
  const { truth, prediction, error, spread } = frames,
    of = all => (frame === null ? all : [all[frame]]);
  return {
    field: makeColours(SEQUENTIAL, extent(...of(truth)), of(prediction)),
    error: signedColours(of(error)),
    spread: spread && makeColours(SEQUENTIAL, [0, usualSize(of(spread))], of(spread)),
  };
}

function fieldMaps(film, view, frame, { truth, prediction, error, spread }, colours, field) {
  const stage = stageOf(film, view, frame);
  const panel = (title, frames, own, label) => ({
    title,
    values: stage.pick(frames),
    colours: own,
    label: withUnits(label, field.units),
  });
  const panels = present([
    panel(`Truth${stage.when}`, truth, colours.field, field.name),
    panel(spread ? "Ensemble mean" : predictionName(), prediction, colours.field, field.name),
    panel("Error", error, colours.error, `${predictionName().toLowerCase()} − truth`),
    spread && panel("Spread", spread, colours.spread, "standard deviation"),
  ]);
  const grey = panels.some(each => each.values.some(Number.isNaN)) ? " Grey is missing." : "";
  return mapFigure("Truth, prediction and error", stage.surface, panels, {
    shape: stage.shape,
    caption: `${field.name} in ${runName(film)}${stage.place}.${grey}`,
  });
}

function profiles(film, frame, { truth, prediction, error, spread }, field) {
  const [x] = coordinatesOf(film.views[0]),
    xLabel = axisLabel(0),
    band = spread && spread[frame].map(value => 2 * value);
  const caption = `At a lead time of ${leadTime(film, frame)}.${spread ? " The band is twice the spread." : ""}`;
  return [
    lineChart(
      "Profile",
      [
        { x, y: truth[0], ...PERSISTENCE_STYLE, name: "first frame", width: 1.2 },
        { x, y: truth[frame], ...TRUTH_STYLE, width: 3 },
        { x, y: prediction[frame], band, name: predictionName().toLowerCase(), ...lineStyle(1) },
      ],
      { xLabel, yLabel: withUnits(field.name, field.units), yRange: extent(...truth), caption },
    ),
    lineChart("Profile of the error", [{ x, y: error[frame], band, name: "error", ...lineStyle(1) }], {
      xLabel,
      yLabel: withUnits(`${predictionName().toLowerCase()} − truth`, field.units),
      caption,
    }),
  ];
}

function fieldsSection(films) {
  const names = films.map((film, i) => `${["median", "worst"][i]}: ${runName(film)}`);
  const controls = {
    film: choice("Example", names, films),
    ...filmControls(films[0], films[0].fields.length),
    byFrame: choice("Colours", isLine(films[0]) ? [] : ["of all frames", "of this frame"]),
    time: timeControl(films[0]),
  };
  const [framesOf, coloursOf, mapsOf] = [fieldFrames, fieldColours, fieldMaps].map(keepingLast);
  return section("Fields", controls, ({ film, channel, slice, byFrame, time }) => {
    const view = film.views[slice],
      frame = frameAt(film, time),
      field = fieldsOf(PAGE_DATA.runs[0])[channel];
    const frames = framesOf(view, film.fields[channel]),
      colours = coloursOf(frames, byFrame ? frame : null);
    return isLine(film)
      ? [mapsOf(film, view, null, frames, colours, field), profiles(film, frame, frames, field)]
      : mapsOf(film, view, frame, frames, colours, field);
  });
}

// ---- The latent

function latentSection(latent) {
  const seriesOf = token =>
    [
      ["encoded", { dash: "4 3", width: 1.5 }],
      ["predicted", {}],
    ].flatMap(([kind, style]) =>
      decodeLayer(token[kind]).map((values, i) => ({
        x: latent.times,
        y: values.map(value => value - decodeLayer(token.encoded)[i][0]),
        ...lineStyle(i),
        ...style,
      })),
    );
  const all = latent.tokens.map(seriesOf),
    yRange = extent(...all.flat().map(series => series.y));
  const columns = Math.min(all.length, 4),
    rows = Math.ceil(all.length / columns);
  const plots = all.map((series, i) =>
    drawPlot(
      { x: 76 + (i % columns) * 281, y: 56 + Math.floor(i / columns) * 210, width: 247, height: 170 },
      series,
      {
        yRange,
        title: `Token ${latent.tokens[i].number}`,
        xLabel: i >= (rows - 1) * columns && timeLabel(),
        yLabel: i % columns === 0 && "change since the first frame",
      },
    ),
  );
  const legend = drawLegend(
    [
      { name: "predicted", colour: INK },
      { name: "encoded from the truth", colour: INK, dash: "4 3", width: 1.5 },
    ],
    76,
    1200,
  );
  const caption =
    `${all.length} of the ${latent.shape[0]} tokens of a latent of shape [${latent.shape.join(", ")}], in ${runName(latent)}. ` +
    "Each colour is one of a token's first eight numbers.";
  return section("Latent", {}, () =>
    figure(
      "Latent trajectories",
      76 + Math.max(columns, 2) * 281,
      62 + rows * 210,
      [legend.parts, plots],
      caption,
    ),
  );
}

function perturbationSection(latent) {
  const controls = {
    ...filmControls(latent, latent.tokens[0].changes.length),
    ...(!isLine(latent) && { time: timeControl(latent) }),
  };
  return section("Token perturbation", controls, ({ channel, slice, time = 1 }) => {
    const view = latent.views[slice],
      stage = stageOf(latent, view, frameAt(latent, time)),
      field = fieldsOf(PAGE_DATA.runs[0])[channel];
    const changes = latent.tokens.map(token => framesIn(view, token.changes[channel]));
    const colours = signedColours(changes.flat()),
      label = withUnits(`change in ${field.name}`, field.units);
    const panels = changes.map((frames, i) => ({
      title: `Token ${latent.tokens[i].number}`,
      values: stage.pick(frames),
      colours,
      label,
    }));
    const caption =
      "How the decoding of the first frame changes when one token alone follows the true frames, " +
      `in ${runName(latent)}${stage.place}.`;
    return mapFigure("Token perturbation", stage.surface, panels, { shape: stage.shape, caption });
  });
}
