// The sections that show metrics and logs, of one run or of several.
"use strict";

const isComparison = () => !PAGE_DATA.setting;
const fieldsOf = run => run.metrics.fields;
const predictionName = () => (PAGE_DATA.setting.reconstructs ? "Reconstruction" : "Prediction");
const timeUnits = () => String(PAGE_DATA.runs[0].metrics.time_units ?? "").split(" since ")[0];
const timeLabel = () => withUnits("lead time", timeUnits());
const runStyle = (run, number) => ({ name: isComparison() ? run.name : "model", ...lineStyle(number) });

// Its value gives the figures of a run: those of one field, found by its name, or those of all.
function fieldControl(withAll) {
  const names = fieldsOf(PAGE_DATA.runs[0]).map(field => field.name),
    ofAll = run => run.metrics;
  if (names.length <= 1)
    return choice("Field", [], [run => (fieldsOf(run).length === 1 ? fieldsOf(run)[0] : ofAll(run))]);
  const readers = names.map(name => run => fieldsOf(run).find(field => field.name === name) ?? {});
  return withAll ? choice("Field", ["all", ...names], [ofAll, ...readers]) : choice("Field", names, readers);
}

// A line for each run, and one for persistence.
function seriesOfRuns(figuresOf, key, xKey) {
  const [first] = PAGE_DATA.runs;
  return [
    !PAGE_DATA.tests_differ && {
      x: first.metrics[xKey],
      y: figuresOf(first)[`persistence_${key}`],
      ...PERSISTENCE_STYLE,
    },
    PAGE_DATA.runs.map((run, i) => ({ x: run.metrics[xKey], y: figuresOf(run)[key], ...runStyle(run, i) })),
  ];
}

// ---- Tables

const formatMetric = (key, value) =>
  key === "correlation" && Number.isFinite(value) ? value.toFixed(5) : formatNumber(value);

function tableOfOneRun(figures) {
  return table(
    ["", "model", "persistence", "ratio"],
    PAGE_DATA.metrics.map(({ key, title, power }) => {
      const [own, twin] = [figures[key], figures[`persistence_${key}`]],
        ratio = key === "correlation" ? NaN : own / twin;
      return [
        withUnits(title, figures.units, power),
        formatMetric(key, own),
        formatMetric(key, twin),
        html(
          "td",
          { class: ratio > 1 ? "worse" : undefined },
          ratio > 1000 ? "> 1000" : formatNumber(ratio, 2),
        ),
      ];
    }),
  );
}

function tableOfFields(run) {
  const keys = ["relative_l2", "persistence_relative_l2", "mse", "vrmse", "max_error"],
    more = run.metrics.field_count - fieldsOf(run).length;
  const rows = fieldsOf(run).map(field => [
    withUnits(field.name, field.units),
    ...keys.map(key => formatNumber(field[key])),
  ]);
  return table(
    ["field", "relative L2", "of persistence", "MSE", "VRMSE", "max error"],
    more ? [...rows, [`and ${more} more`]] : rows,
  );
}

function tableOfRuns(figuresOf) {
  const { runs, metrics } = PAGE_DATA;
  const cell = (run, key) => {
    const value = figuresOf(run)[key],
      best = extent(runs.map(each => figuresOf(each)[key]))[key === "correlation" ? 1 : 0];
    return html(
      "td",
      { class: value === best && key !== "spread" ? "best" : undefined },
      formatMetric(key, value),
    );
  };
  const rows = runs.map(run => [run.name, ...metrics.map(({ key }) => cell(run, key))]);
  if (!PAGE_DATA.tests_differ)
    rows.push([
      "persistence",
      ...metrics.map(({ key }) => formatMetric(key, figuresOf(runs[0])[`persistence_${key}`])),
    ]);
  const units = !PAGE_DATA.tests_differ && figuresOf(runs[0]).units;
  return table(["run", ...metrics.map(({ title, power }) => withUnits(title, units, power))], rows);
}

function errorsOfRuns() {
  const series = PAGE_DATA.runs.map((run, number) => {
    const y = run.metrics.relative_l2_by_run;
    return (
      y.length > 1 && {
        x: y.map((_, i) => (100 * i) / (y.length - 1)),
        y,
        dots: y.length <= 30,
        ...runStyle(run, number),
      }
    );
  });
  return lineChart("Errors of single rollouts", series, {
    xLabel: "percentile of the rollouts",
    yLabel: "relative L2, over all fields",
    yLog: true,
  });
}

function scoresSection() {
  const [first] = PAGE_DATA.runs;
  return section("Scores", { figuresOf: fieldControl(true) }, ({ figuresOf }) =>
    isComparison()
      ? tableOfRuns(figuresOf)
      : [tableOfOneRun(figuresOf(first)), errorsOfRuns(), fieldsOf(first).length > 1 && tableOfFields(first)],
  );
}

// ---- Against time

function spreadChart(figuresOf, common) {
  const series = PAGE_DATA.runs.map((run, i) => {
    const { spread_by_frame: spread, mse_by_frame: mse } = figuresOf(run),
      x = run.metrics.times,
      prefix = isComparison() ? `${run.name}: ` : "";
    return (
      spread &&
      mse && [
        {
          x,
          y: mse.map(value => Math.sqrt(value ?? NaN)),
          ...lineStyle(i),
          name: `${prefix}RMS error of the mean`,
        },
        { x, y: spread, ...lineStyle(i), dash: "2 3", name: `${prefix}spread` },
      ]
    );
  });
  return lineChart("Spread against time", series, {
    ...common,
    yRange: [0],
    yLabel: withUnits("root mean square", figuresOf(PAGE_DATA.runs[0]).units),
    caption: "An ensemble that knows its own uncertainty has a spread near its error.",
  });
}

function timeSection() {
  const errors = PAGE_DATA.metrics.filter(({ key }) => !/_t$|correlation|spread/.test(key));
  const controls = {
    figuresOf: fieldControl(true),
    metric: choice(
      "Error",
      errors.map(({ title }) => title),
      errors,
    ),
  };
  return section("Against time", controls, ({ figuresOf, metric }) => {
    const seen = PAGE_DATA.setting?.seen,
      { units } = figuresOf(PAGE_DATA.runs[0]);
    const common = {
      xLabel: timeLabel(),
      mark: Number.isFinite(seen) && { x: seen, text: "seen in training" },
    };
    return [
      lineChart("Error against time", seriesOfRuns(figuresOf, `${metric.key}_by_frame`, "times"), {
        ...common,
        yLabel: withUnits(metric.title, units, metric.power),
        yLog: true,
      }),
      lineChart("Correlation against time", seriesOfRuns(figuresOf, "correlation_by_frame", "times"), {
        ...common,
        yLabel: "correlation with the truth",
        yRange: [1],
      }),
      spreadChart(figuresOf, common),
      isComparison() && errorsOfRuns(),
    ];
  });
}

// ---- Spectra

function spectraSection() {
  const [first] = PAGE_DATA.runs;
  return section("Spectra", { figuresOf: fieldControl(false) }, ({ figuresOf }) => {
    const { true_spectrum: y, units } = figuresOf(first);
    const truth = !PAGE_DATA.tests_differ && { x: first.metrics.wavenumbers, y, ...TRUTH_STYLE, width: 3 };
    const common = { xLabel: "wave number k (cycles along the longest axis)", xLog: true, yLog: true };
    const edges = (first.metrics.band_edges ?? []).map(edge => formatNumber(edge, 3, true)).join(" and ");
    return [
      lineChart("Spectrum", [truth, seriesOfRuns(figuresOf, "predicted_spectrum", "wavenumbers")], {
        ...common,
        yLabel: withUnits("power", units, 2),
        caption: "Of the last frame, averaged over the rollouts.",
      }),
      lineChart(
        "Spectrum of the error",
        [truth && { ...truth, width: 1 }, seriesOfRuns(figuresOf, "error_spectrum", "wavenumbers")],
        {
          ...common,
          yLabel: withUnits("power of the error", units, 2),
          caption: `The low, middle and high bands meet at k = ${edges}.`,
        },
      ),
    ];
  });
}

// ---- Training

// The window narrows towards the start, where the loss falls fastest.
function smoothed(values) {
  return values.map((_, i) => {
    const reach = Math.floor(Math.min(i / 4, values.length / 60)),
      near = values.slice(i - reach, i + reach + 1);
    return near.reduce((sum, value) => sum + value) / near.length;
  });
}

function trainingSection() {
  const names = [...new Set(PAGE_DATA.runs.flatMap(run => run.stages.map(stage => stage.name)))];
  return section(
    "Training",
    { axis: choice("Against", ["steps", "seconds"], ["steps", "seconds"]) },
    ({ axis }) =>
      names.map(name => {
        const curves = draw =>
          PAGE_DATA.runs.map((run, i) =>
            run.stages.filter(stage => stage.name === name).map(stage => draw(stage, runStyle(run, i))),
          );
        const common = { xLabel: axis === "steps" ? "step" : "training time (s)", yLog: true },
          of = names.length > 1 ? `: ${name}` : "";
        const losses = curves(({ loss }, style) => [
          { x: loss[axis], y: loss.values, colour: style.colour, width: 1, opacity: 0.25 },
          { x: loss[axis], y: smoothed(loss.values), ...style },
        ]);
        const errors = curves(({ validation }, style) => ({
          x: validation[axis],
          y: validation.values,
          dots: validation.values.length <= 40,
          ...style,
        }));
        return [
          lineChart(`Loss${of}`, losses, {
            ...common,
            title: `Loss${of}`,
            yLabel: "loss",
            caption: "As it was logged, and its moving average.",
          }),
          lineChart(`Validation${of}`, errors, {
            ...common,
            title: `Validation${of}`,
            yLabel: "relative L2",
          }),
        ];
      }),
  );
}
