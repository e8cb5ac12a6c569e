// The page: a report if its data has a `setting`, and else a comparison.
"use strict";

const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

function introduction({ setting, runs: [{ metrics }] }) {
  const facts = present([
    setting.data,
    setting.grid ? `a grid of ${setting.grid.join(" × ")}` : `scattered points in ${setting.axes.length}D`,
    counted(metrics.trajectories, "trajectory", "trajectories") +
      (metrics.windows > 1 ? ` of ${counted(metrics.windows, "window")}` : ""),
    `${counted(metrics.frames, setting.reconstructs ? "reconstructed frame" : "predicted frame")} each`,
    setting.members > 1 && `an ensemble of ${setting.members}`,
    setting.noise > 0 && `noise of ${setting.noise} deviations on the start`,
  ]);
  const short = (_, value) =>
    typeof value === "number" && !Number.isInteger(value) ? Number(value.toPrecision(6)) : value;
  // Lines break between constants, not inside one.
  const constants = Object.entries(setting.constants).map(
    ([name, value]) => `${name}\u00a0=\u00a0${value === null ? "none" : JSON.stringify(value, short)}`,
  );
  return [html("p", {}, facts.join(" · ")), html("p", { class: "quiet" }, constants.join(", "))];
}

addEventListener("DOMContentLoaded", () => {
  const { setting, films, latent, tests_differ: testsDiffer, version } = PAGE_DATA;
  fill(document.body, {}, [
    html("h1", {}, document.title),
    setting && introduction(PAGE_DATA),
    testsDiffer && html("p", { class: "warning" }, "These runs were scored on different data or frames."),
    scoresSection(),
    films && fieldsSection(films),
    timeSection(),
    spectraSection(),
    trainingSection(),
    latent && [latentSection(latent), perturbationSection(latent)],
    html("footer", {}, `Made by nsmc ${version}. Figures are in the data's own units.`),
  ]);
});
