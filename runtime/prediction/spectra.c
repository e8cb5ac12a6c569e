#include "runtime/prediction/spectra.h"

// Wave numbers count cycles along the grid's longest axis.
struct Spectra {
  const Outcome *outcome;
  Shape grid;
  bool periodic[MAX_SPACE_AXES];
  Basis *basis;
  double longest;
  double edges[BANDS - 1];
  uint16_t *band_of_mode, *shell_of_mode;
  int shells;
};

// ---- Which axes are periodic

// 1 if the step from the axis's last point to its first is much larger than the two beside it, -1 if it is
// not, and 0 if the field does not tell.
static int vote_on_seam(Field field, Shape grid, int axis) {
  int64_t length = grid.size[axis], stride = 1;
  for (int later = axis + 1; later < grid.rank; later++)
    stride *= grid.size[later];
  double seam = 0, beside = 0;
  for (int64_t line = 0; length >= 3 && line < field.points / length; line++) {
    double values[4];
    for (int i = 0; i < 4; i++) {
      int64_t point = (line / stride * length + (length - 2 + i) % length) * stride + line % stride;
      values[i] = has_point(field, point) ? value_at(field, point) : NAN;
    }
    if (!isnan(values[0] + values[1] + values[2] + values[3])) {
      seam += pow(values[2] - values[1], 2);
      beside += pow(values[1] - values[0], 2) + pow(values[3] - values[2], 2);
    }
  }
  return (seam > 4 * beside) - (seam < 4 * beside);
}

// By a majority, since a shock may lie on the seam of a periodic field now and then.
static bool looks_periodic(const Outcome *outcome, int axis) {
  enum { VOTING_RUNS = 32 };
  int64_t runs = MIN(run_count(outcome->rollout->request.part), VOTING_RUNS);
  int64_t frames = outcome->rollout->shown->len, voting[] = {frames / 2, frames - 1};
  for (int64_t channel = 0; channel < outcome->truth->facts.channels; channel++) {
    int votes = 0;
    for (int64_t i = 0; i < 2 * runs; i++)
      votes += vote_on_seam(true_field(outcome, (FieldIndex){i / 2, voting[i % 2], channel}),
                            outcome->truth->facts.grid, axis);
    if (votes > 0)
      return false;
  }
  return true;
}

// ---- Bands and shells

// A shell is one whole wave number at first, and then 1/32 to 1/16 of its own, so that there are few.
static int64_t shell_start(int shell) {
  enum { PER_OCTAVE = 16 };
  return shell < PER_OCTAVE ? shell : (int64_t)(PER_OCTAVE + shell % PER_OCTAVE) << (shell / PER_OCTAVE - 1);
}

static int shell_of(double wavenumber) {
  int64_t whole = llround(wavenumber + 1e-9);
  int shell = 0;
  for (int step = 256; step > 0; step /= 2)
    shell += shell_start(shell + step) <= whole ? step : 0;
  return shell;
}

static void sort_modes(Spectra *spectra) {
  // As The Well's binned_spectral_mse has them.
  double highest = spectra->longest * (G_PI * sqrt(spectra->grid.rank) + 1e-6) / (2 * G_PI);
  for (int i = 0; i < BANDS - 1; i++)
    spectra->edges[i] = pow(highest, (i + 1.0) / BANDS);
  int64_t modes = shape_count(spectra->grid);
  spectra->band_of_mode = g_new(uint16_t, modes);
  spectra->shell_of_mode = g_new(uint16_t, modes);
  for (int64_t mode = 0; mode < modes; mode++) {
    double wavenumber = basis_frequency(spectra->basis, mode) * spectra->longest;
    spectra->band_of_mode[mode] = (wavenumber >= spectra->edges[0]) + (wavenumber >= spectra->edges[1]);
    spectra->shell_of_mode[mode] = shell_of(wavenumber);
    spectra->shells = MAX(spectra->shells, spectra->shell_of_mode[mode] + 1);
  }
}

Spectra *spectra_create(const Outcome *outcome) {
  if (outcome->truth->facts.points != POINTS_GRID)
    return NULL;
  Spectra *spectra = g_new(Spectra, 1);
  *spectra = (Spectra){outcome, .grid = outcome->truth->facts.grid};
  for (int axis = 0; axis < spectra->grid.rank; axis++) {
    spectra->periodic[axis] = looks_periodic(outcome, axis);
    spectra->longest = fmax(spectra->longest, (double)spectra->grid.size[axis]);
  }
  spectra->basis = basis_create(spectra->grid, spectra->periodic);
  sort_modes(spectra);
  return spectra;
}

void spectra_destroy(Spectra *spectra) {
  basis_destroy(spectra->basis);
  g_free(spectra->band_of_mode);
  g_free(spectra->shell_of_mode);
  g_free(spectra);
}

int64_t spectra_room(const Spectra *spectra) {
  return basis_room(spectra->basis);
}

// ---- Power

// guess_weight * guess + true_weight * truth - offset where both have a point, and 0 elsewhere.
typedef struct {
  const Miss *miss;
  double guess_weight, true_weight, offset;
  double squares; // its sum of them
} Signal;

static Signal error_signal(const Miss *miss) {
  return (Signal){miss, 1, -1, 0, miss->moments.errors};
}

// Scaled to a norm of 1, which float32 holds, and which keeps a small signal clear of its twin's rounding.
static void load_signal(Signal signal, float *every_other) {
  Field guess = signal.miss->guess, truth = signal.miss->truth;
  double scale = signal.squares > 0 ? 1 / sqrt(signal.squares) : 0;
  double a = signal.guess_weight, b = signal.true_weight;
  for (int64_t point = 0; point < truth.points; point++)
    every_other[2 * point] =
        has_point(truth, point) && value_at(guess, point) != MISSING
            ? (float)((a * value_at(guess, point) + b * value_at(truth, point) - signal.offset) * scale)
            : 0;
}

// Adds each mode's share of the signals' mean squares to its bin.
static void add_powers(const Spectra *spectra, const Signal signals[2], const uint16_t *bin_of_mode,
                       double *const bins[2], Twin *room) {
  double scales[2];
  for (int i = 0; i < 2; i++) {
    load_signal(signals[i], (float *)room + i);
    scales[i] = signals[i].squares / signals[i].miss->moments.points;
  }
  basis_transform(spectra->basis, room);
  for (int64_t mode = 0, modes = shape_count(spectra->grid); mode < modes;) {
    int bin = bin_of_mode[mode];
    double first = 0, second = 0;
    for (; mode < modes && bin_of_mode[mode] == bin; mode++) {
      first += (double)room[mode].first * room[mode].first;
      second += (double)room[mode].second * room[mode].second;
    }
    bins[0][bin] += first * scales[0];
    bins[1][bin] += second * scales[1];
  }
}

void split_into_bands(const Spectra *spectra, Miss misses[2], Twin *room) {
  for (int band = 0; band < BANDS; band++)
    misses[0].band_errors[band] = misses[1].band_errors[band] = 0;
  add_powers(spectra, (Signal[]){error_signal(&misses[0]), error_signal(&misses[1])}, spectra->band_of_mode,
             (double *[]){misses[0].band_errors, misses[1].band_errors}, room);
}

json_t *describe_spectra(const Spectra *spectra) {
  json_t *periodic = json_array(), *wavenumbers = json_array();
  for (int axis = 0; axis < spectra->grid.rank; axis++)
    json_array_append_new(periodic, json_boolean(spectra->periodic[axis]));
  for (int shell = 1; shell < spectra->shells; shell++)
    json_array_append_new(wavenumbers,
                          json_real((double)(shell_start(shell) + shell_start(shell + 1) - 1) / 2));
  return json_pack("{s:o, s:[f, f], s:o}", "periodic", periodic, "band_edges", spectra->edges[0],
                   spectra->edges[1], "wavenumbers", wavenumbers);
}

json_t *measure_spectra(const Spectra *spectra, int64_t channel) {
  static const char *const KEYS[] = {"true_spectrum", "predicted_spectrum", "error_spectrum",
                                     "persistence_error_spectrum"};
  const Outcome *outcome = spectra->outcome;
  int shells = spectra->shells;
  g_autofree Twin *room = g_new(Twin, spectra_room(spectra));
  g_autofree double *sums = g_new0(double, G_N_ELEMENTS(KEYS) * shells);
  double runs = 0;
  for (int64_t run = 0; run < run_count(outcome->rollout->request.part); run++) {
    FieldIndex last = {run, outcome->rollout->shown->len - 1, channel};
    Miss model = {predicted_field(outcome, last), .truth = true_field(outcome, last)};
    Miss persistence = {persistent_field(outcome, last), .truth = model.truth};
    Moments moments = model.moments = sum_moments(model.guess, model.truth);
    persistence.moments = sum_moments(persistence.guess, model.truth);
    if (moments.points == 0 || persistence.moments.points == 0)
      continue;
    runs++;
    Signal signals[] = {{&model, 0, 1, moments.true_mean, moments.true_scatter},
                        {&model, 1, 0, moments.guess_mean, moments.guess_scatter},
                        error_signal(&model),
                        error_signal(&persistence)};
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i += 2)
      add_powers(spectra, signals + i, spectra->shell_of_mode,
                 (double *[]){sums + i * shells, sums + (i + 1) * shells}, room);
  }
  json_t *figures = json_object();
  for (size_t i = 0; i < G_N_ELEMENTS(KEYS); i++) {
    json_t *list = json_array();
    for (int shell = 1; shell < shells; shell++) {
      double width = (double)(shell_start(shell + 1) - shell_start(shell));
      json_array_append_new(list,
                            runs > 0 ? json_real(sums[i * shells + shell] / runs / width) : json_null());
    }
    json_object_set_new(figures, KEYS[i], list);
  }
  return figures;
}
