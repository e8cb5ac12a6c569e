// Both kinds of wave come from one FFT for each line, as Re(weight[k] * FFT(reordered line)[k]). For cosines
// that is Makhoul's form of the DCT-II.
#include "runtime/prediction/basis.h"

#include "runtime/data/dataset.h"

#include <kiss_fft.h>

typedef kiss_fft_cpx Complex;

typedef struct {
  int length, padded; // which is larger if the FFT is Bluestein's
  bool periodic;
  kiss_fft_cfg plan;
  Complex *weights, *chirp, *filter;
} Line;

struct Basis {
  Shape grid;
  Line lines[MAX_SPACE_AXES];
};

static Complex times(Complex a, Complex b) {
  return (Complex){a.r * b.r - a.i * b.i, a.r * b.i + a.i * b.r};
}

static Complex conjugate(Complex a) {
  return (Complex){a.r, -a.i};
}

static Complex polar(double length, double angle) {
  return (Complex){(float)(length * cos(angle)), (float)(length * sin(angle))};
}

// ---- The FFT

// KISS FFT spends p operations on a value for each prime factor p above 5.
static bool is_slow_length(int length) {
  enum { COST_OF_BLUESTEIN = 16 };
  int cost = 0;
  for (int factor = 2; factor <= COST_OF_BLUESTEIN; factor++)
    for (; length % factor == 0; length /= factor)
      cost += factor > 5 ? factor : 0;
  return length > 1 || cost > COST_OF_BLUESTEIN;
}

// Bluestein's algorithm makes a DFT of any length a convolution with a chirp.
static void prepare_chirp(Line *line) {
  int64_t n = line->length;
  g_autofree Complex *kernel = g_new0(Complex, line->padded);
  line->chirp = g_new(Complex, n);
  line->filter = g_new(Complex, line->padded);
  for (int64_t i = 0; i < n; i++) {
    double angle = G_PI * (double)(i * i % (2 * n)) / (double)n;
    line->chirp[i] = polar(1, -angle);
    kernel[i] = kernel[(line->padded - i) % line->padded] = polar(1.0 / line->padded, angle);
  }
  kiss_fft(line->plan, kernel, line->filter);
}

// Spoils `in`.
static void fourier_transform(const Line *line, Complex *in, Complex *out) {
  if (line->chirp) {
    for (int i = 0; i < line->padded; i++)
      in[i] = i < line->length ? times(in[i], line->chirp[i]) : (Complex){0};
    kiss_fft(line->plan, in, out);
    for (int i = 0; i < line->padded; i++)
      in[i] = conjugate(times(out[i], line->filter[i]));
  }
  kiss_fft(line->plan, in, out);
  for (int i = 0; line->chirp && i < line->length; i++)
    out[i] = times(conjugate(out[i]), line->chirp[i]);
}

// ---- Lines

static Line line_create(int n, bool periodic) {
  Line line = {n, is_slow_length(n) ? kiss_fft_next_fast_size(2 * n - 1) : n, periodic,
               .weights = g_new(Complex, n)};
  size_t bytes = 0;
  kiss_fft_alloc(line.padded, false, NULL, &bytes);
  line.plan = kiss_fft_alloc(line.padded, false, g_malloc(bytes), &bytes);
  if (line.padded > n)
    prepare_chirp(&line);
  // Halved, for the sums that part the two fields.
  for (int k = 0; k < n; k++)
    line.weights[k] = periodic ? polar(sqrt(2.0 / n) / 2, G_PI / 4)
                               : polar(sqrt((k ? 2.0 : 1.0) / n) / 2, -G_PI * k / (2.0 * n));
  return line;
}

static void transform_line(const Line *line, Twin *values, int64_t stride, Complex *scratch) {
  int n = line->length;
  Complex *in = scratch, *out = scratch + line->padded;
  for (int i = 0; i < n; i++)
    in[line->periodic ? i
       : i % 2        ? n - 1 - i / 2
                      : i / 2] = (Complex){values[i * stride].first, values[i * stride].second};
  fourier_transform(line, in, out);
  for (int k = 0; k < n; k++) {
    Complex z = out[k], mirror = out[k ? n - k : 0], weight = line->weights[k];
    values[k * stride] = (Twin){weight.r * (z.r + mirror.r) - weight.i * (z.i - mirror.i),
                                weight.r * (z.i + mirror.i) + weight.i * (z.r - mirror.r)};
  }
}

// ---- The grid

Basis *basis_create(Shape grid, const bool *periodic) {
  Basis *basis = g_new0(Basis, 1);
  basis->grid = grid;
  for (int axis = 0; axis < grid.rank; axis++)
    basis->lines[axis] = line_create((int)grid.size[axis], periodic[axis]);
  return basis;
}

void basis_destroy(Basis *basis) {
  for (const Line *line = basis->lines; line < basis->lines + basis->grid.rank; line++) {
    g_free(line->plan);
    g_free(line->weights);
    g_free(line->chirp);
    g_free(line->filter);
  }
  g_free(basis);
}

int64_t basis_room(const Basis *basis) {
  int64_t longest = 0;
  for (int axis = 0; axis < basis->grid.rank; axis++)
    longest = MAX(longest, basis->lines[axis].padded);
  return shape_count(basis->grid) + 2 * longest;
}

void basis_transform(const Basis *basis, Twin *room) {
  int64_t points = shape_count(basis->grid), stride = points;
  for (const Line *line = basis->lines; line < basis->lines + basis->grid.rank; line++) {
    int64_t slab = stride;
    stride /= line->length;
    for (Twin *first = room; first < room + points; first += slab)
      for (int64_t i = 0; i < stride; i++)
        transform_line(line, first + i, stride, (Complex *)(room + points));
  }
}

double basis_frequency(const Basis *basis, int64_t mode) {
  double square = 0;
  for (int axis = basis->grid.rank - 1; axis >= 0; mode /= basis->grid.size[axis--]) {
    const Line *line = &basis->lines[axis];
    double k = (double)(mode % line->length);
    double frequency = (line->periodic ? MIN(k, line->length - k) : k / 2) / line->length;
    square += frequency * frequency;
  }
  return sqrt(square);
}
