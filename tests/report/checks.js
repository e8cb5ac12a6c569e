// For tests/support/browser.sh, after a line that sets PAGE to the name of a case.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const picture = name => all("svg").find(each => each.getAttribute("aria-label") === name);
const says = (name, words) => check(picture(name)?.textContent.includes(words), `"${name}" says "${words}"`);
const near = (actual, expected, claim, tolerance = 1e-3) =>
  check(Math.abs(actual - expected) <= tolerance, `${claim} is ${expected}, not ${actual}`);

function set(section, name, value) {
  const control = document.querySelector(`#${section} [name="${name}"]`);
  control[control.type === "range" ? "value" : "selectedIndex"] = value;
  control.dispatchEvent(new Event("input", { bubbles: true }));
}

function checkDrawing() {
  for (const each of all("svg")) {
    const name = each.getAttribute("aria-label"),
      markup = each.outerHTML.replace(/base64,[^"]*/g, "");
    check(!/NaN|Infinity|undefined|null/.test(markup), `"${name}" has only numbers`);
    check(all("image, circle, path[d*=L]", each).length > 0, `"${name}" is drawn`);
  }
  check(!/NaN|undefined/.test(document.body.innerText), "the text has only numbers");
  check(all("img").length === 0, "names stay text");
  check(performance.getEntriesByType("resource").length === 0, "nothing was fetched");
}

// ---- The formulas of write_cases.py

const speedOf = film => 0.5 + [0.4, 0.1, 0.5, 0.3, 0.2][film.trajectory];

// The slope at each point of a view, or NaN where the plane has its gap.
function slopes(view) {
  const [a, b = [0]] = coordinatesOf(view);
  return Array.from({ length: view.count }, (_, i) => {
    const position = view.scattered ? [a[i], b[i]] : [a[Math.floor(i / b.length)], b[i % b.length]];
    const own = view.axes.reduce((sum, axis, k) => sum + 2 ** axis * position[k], 0);
    return PAGE === "plane" && i === b.length + 1
      ? NaN
      : own + (view.fixed < 0 ? 0 : 2 ** view.fixed * view.at);
  });
}

function checkValues(film) {
  for (const view of film.views) {
    // A slice of a cloud has some depth: here one step of the grid that it came from.
    const expected = slopes(view),
      depth = PAGE === "cloud" ? 2 ** view.fixed * 0.4 : 0;
    film.fields.forEach((layers, channel) => {
      const { truth, prediction } = fieldFrames(view, layers);
      film.times.forEach((time, t) =>
        expected.forEach((slope, i) => {
          if (Number.isNaN(slope)) return check(Number.isNaN(truth[t][i]), "the gap is missing");
          if (Math.abs(truth[t][i] - slope - 10 * channel - speedOf(film) * time) > 1e-3 + depth)
            check(false, "the truth is right");
          if (Math.abs(prediction[t][i] - truth[0][i] - 0.5 * time) > 1e-3)
            check(false, "the prediction is right");
        }),
      );
    });
  }
}

// The value that the first map's colour stands for, at shares of its width and of its height from the bottom.
async function valueShown(across, up, [low, high]) {
  const image = new Image();
  await new Promise(onload =>
    Object.assign(image, {
      onload,
      src: picture("Truth, prediction and error").querySelector("image").getAttribute("href"),
    }),
  );
  const context = html("canvas", { width: 1, height: 1 }).getContext("2d");
  context.drawImage(
    image,
    -Math.round(across * (image.width - 1)),
    -Math.round((1 - up) * (image.height - 1)),
  );
  const colour = String(context.getImageData(0, 0, 1, 1).data.slice(0, 3));
  return low + ((high - low) * makePalette(SEQUENTIAL).findIndex(shade => String(shade) === colour)) / 256;
}

// ---- Each page

const CHECKS = {
  async line() {
    near(await valueShown(1, 0, [0, 4.2]), 3.2, "the value at the last time and the first point", 0.03);
    says("Truth, prediction and error", "lead time (hours)");
    const before = picture("Profile").outerHTML;
    set("fields", "Lead time", 1);
    check(picture("Profile").outerHTML !== before, "the slider moves the profile");
    check(
      !document.querySelector("#spectra, #latent"),
      "scattered points have no spectra, and the model no latent",
    );
    const [{ loss, validation }, second] = PAGE_DATA.runs[0].stages;
    check(
      loss.values.length <= 1024 && validation.values.length === 5 && second.loss.values.length === 2,
      "the log is thinned",
    );
    loss.values.forEach((value, i) => near(value, 2 * loss.steps[i], "the mean loss", 0.2));
    says("Validation: first", "relative L2");
  },

  async plane() {
    near(await valueShown(1, 0, [0, 8.2]), 4.2, "the last frame's value at x = 1, y = 0", 0.05);
    set("fields", "Lead time", 1);
    near(await valueShown(0, 1, [0, 8.2]), 4.8, "the second frame's value at x = 0, y = 2", 0.05);
    document.querySelector("#fields header button").click();
    await new Promise(resume => setTimeout(resume, 1200));
    document.querySelector("#fields header button").click();
    check(document.querySelector("#fields output").value === "3 hours", "playing moves the slider");
    says("Truth, prediction and error", "Truth, lead time 3 hours");
    set("fields", "Field", 1);
    for (const words of ["y (km)", "<img src=x onerror=alert(1)> (m/s)", "Spread"])
      says("Truth, prediction and error", words);
    for (const name of [
      "Spread against time",
      "Spectrum",
      "Spectrum of the error",
      "Latent trajectories",
      "Token perturbation",
    ])
      says(name, "");
    says("Error against time", "seen in training");
    const { latent } = PAGE_DATA;
    check(String(latent.tokens.map(token => token.number)) === "0,2,4,6,8,10,12,14", "the tokens are spread");
    for (const token of latent.tokens) {
      const [predicted, encoded] = [token.predicted, token.encoded].map(layer => decodeLayer(layer)[1]);
      near(encoded[4], 2 * (token.number / 15 + 10 + 4 * speedOf(latent)), "an encoded number");
      near(predicted[4], encoded[0] + 4, "a predicted number");
      decodeLayer(token.changes[1])[4].forEach(
        (change, i) =>
          i === 7 ||
          near(change, Math.floor(i / 6) === token.number ? 4 * speedOf(latent) : 0, "a token's change"),
      );
    }
  },

  async volume() {
    set("fields", "Slice", 2);
    says("Truth, prediction and error", "z (km)");
    near(await valueShown(1, 0, [0.5, 18.9]), 6.9, "the value at x = 0.5, y = 2, z = 0", 0.1);
  },

  cloud() {
    const setting = { ...PAGE_DATA.setting, constants: { unit: 1 / 3, steps: 1234567 } };
    const constants = introduction({ ...PAGE_DATA, setting })[1].textContent.replaceAll("\u00a0", " ");
    check(constants === "unit = 0.333333, steps = 1234567", "constants are short");
    const ticks = (range, most, log) => String(makeScale(range, { log }).ticks(most).map(tick => tick.text));
    check(ticks([-320, 320], 3) === "−200,0,200", "a short axis has several numbers");
    check(ticks([8e-4, 1.1e-3], 3) === "0.0008,0.0009,0.001,0.0011", "small numbers have one notation");
    check(ticks([4e-5, 1.5e-3], 8, true) === "5×10⁻⁵,10⁻⁴,2×10⁻⁴,5×10⁻⁴,10⁻³", "so have smaller ones");
    check(ticks([1e-4, 1], 4, true) === "10⁻⁴,10⁻³,10⁻²,10⁻¹,10⁰", "and powers of ten");
    check(
      PAGE_DATA.films[0].views.every(view => view.scattered && view.count === 63),
      "a slice has a fifth of the points",
    );
  },

  large() {
    const [
      {
        times,
        views: [view],
      },
    ] = PAGE_DATA.films;
    check(
      times.length < 20 && times.at(-1) === 19 && view.count < 220 * 200,
      "frames and points are thinned",
    );
  },

  comparison() {
    const rows = all("#scores tr").map(row => [...row.children].map(cell => cell.textContent));
    check(
      String(rows.map(row => row[0])) === "run,good,<img src=x>,old.json,persistence",
      "each run has a row",
    );
    check(all("#scores .best")[0].parentNode === all("#scores tr")[1], "the best is marked");
    for (const name of ["Error against time", "Correlation against time", "Spectrum"])
      says(name, "<img src=x>");
    says("Loss", "good");
  },

  units() {
    set("scores", "Field", 2);
    check(all("#scores th")[2].textContent === "MSE ((m/s)²)", "the table has the field's units");
  },
};

checkDrawing();
if (PAGE_DATA.films) {
  check(String(PAGE_DATA.films.map(film => film.trajectory)) === "3,2", "the median and the worst are shown");
  PAGE_DATA.films.forEach(checkValues);
  const [, own, twin] = [...all("#scores tr")[2].children].map(cell => Number(cell.textContent));
  near(own / twin, 0.11 / 0.66, "the MSE over that of persistence");
}
await CHECKS[PAGE]();
for (const list of PAGE === "large" ? [] : all("select")) {
  set(list.closest("section").id, list.name, list.length - 1);
  checkDrawing();
}
