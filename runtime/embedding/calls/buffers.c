// Moving values between buffers, and between them and the caller's arrays.
#include "runtime/embedding/calls/handle.h"

#include <string.h>

// At -O2, GCC vectorises only loops of a known length.
enum { BLOCK = 64 };

// libnsm is built for any processor, and an export for the one that it will run on.
#if defined(__x86_64__) && !defined(IS_EXPORT)
#define VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define VECTORISED
#endif

bool copy_on_host(float *to, const float *from, int64_t count, Route route) {
  if (route == ROUTE_ZEROS)
    memset(to, 0, count * sizeof *to);
  else
    memcpy(to, from, count * sizeof *to);
  return true;
}

static int64_t floats_per_sample(const nsm_model *model, Buffer buffer) {
  return model->blueprint.floats[buffer] / model->blueprint.batch;
}

bool copy_slot(nsm_model *model, Slot to, Slot from, int64_t size) {
  int64_t to_stride = floats_per_sample(model, to.buffer),
          from_stride = floats_per_sample(model, from.buffer);
  float *target = model->buffers[to.buffer] + to.index * size;
  const float *source = model->buffers[from.buffer] + from.index * size;
  if (target == source)
    return true;
  if (to_stride == size && from_stride == size)
    return backend_copy(model, target, source, model->blueprint.batch * size, ROUTE_WITHIN);
  for (int64_t sample = 0; sample < model->blueprint.batch; sample++)
    if (!backend_copy(model, target + sample * to_stride, source + sample * from_stride, size, ROUTE_WITHIN))
      return false;
  return true;
}

bool clear_buffer(nsm_model *model, Buffer buffer, int64_t count) {
  int64_t stride = floats_per_sample(model, buffer);
  for (int64_t sample = 0; count > 0 && sample < model->blueprint.batch; sample++)
    if (!backend_copy(model, model->buffers[buffer] + sample * stride, NULL, count, ROUTE_ZEROS))
      return false;
  return true;
}

bool fill_buffer(nsm_model *model, Buffer buffer, double value) {
  int64_t count = model->blueprint.floats[buffer];
  for (int64_t i = 0; i < count; i++)
    model->staging[i] = (float)value;
  backend_note_write(model, buffer);
  return backend_copy(model, model->buffers[buffer], model->staging, count, ROUTE_IN);
}

// ---- From the caller

VECTORISED static void narrow(float *restrict to, const double *restrict from, int64_t count) {
  for (; count >= BLOCK; count -= BLOCK, to += BLOCK, from += BLOCK)
    for (int i = 0; i < BLOCK; i++)
      to[i] = (float)from[i];
  for (int64_t i = 0; i < count; i++)
    to[i] = (float)from[i];
}

static bool write_row(nsm_model *model, float *to, const void *values, int64_t first, int64_t count,
                      Form form) {
  if (form != AS_DOUBLE)
    return backend_copy(model, to, (const float *)values + first, count,
                        form == ON_DEVICE ? ROUTE_WITHIN : ROUTE_IN);
  narrow(model->is_on_host ? to : model->staging, (const double *)values + first, count);
  return model->is_on_host || backend_copy(model, to, model->staging, count, ROUTE_IN);
}

// As in a data set, the padding repeats the last point. Each copy doubles the stretch that does.
static bool pad_coordinates(nsm_model *model, float *row, const ArrayLayout *layout, int64_t stride) {
  int64_t dimensions = layout->shape[layout->rank - 1];
  float *last = row + layout->width - dimensions;
  for (int64_t done = dimensions, all = stride - layout->width + dimensions; done < all; done *= 2)
    if (!backend_copy(model, last + done, last, done < all - done ? done : all - done, ROUTE_WITHIN))
      return false;
  return true;
}

bool write_array(nsm_model *model, nsm_array array, const void *values, Form form) {
  const ArrayLayout *layout = &model->blueprint.arrays[array];
  int64_t stride = model->blueprint.floats[layout->buffer] / layout->rows;
  bool is_points = array == NSM_POINTS || array == NSM_QUERY_POINTS;
  backend_note_write(model, layout->buffer);
  for (int64_t row = 0; row < layout->rows; row++) {
    float *to = model->buffers[layout->buffer] + row * stride;
    if (!write_row(model, to, values, row * layout->width, layout->width, form) ||
        (is_points && !pad_coordinates(model, to, layout, stride)))
      return false;
  }
  return backend_wait(model);
}

// ---- To the caller

// One more than the largest exponent carries into the sign.
static uint32_t overflow_of(const float *value) {
  uint32_t bits;
  memcpy(&bits, value, sizeof bits);
  return (bits & 0x7f800000U) + 0x00800000U;
}

// Defines a function that copies, and on the way finds whether all the values are finite.
#define DEFINE_DELIVERY(name, Type)                                                                          \
  VECTORISED static bool name(Type to[restrict], const float *restrict from, int64_t count) {                \
    uint32_t seen = 0;                                                                                       \
    for (; count >= BLOCK; count -= BLOCK, to += BLOCK, from += BLOCK)                                       \
      for (int i = 0; i < BLOCK; i++) {                                                                      \
        to[i] = from[i];                                                                                     \
        seen |= overflow_of(from + i);                                                                       \
      }                                                                                                      \
    for (int64_t i = 0; i < count; i++) {                                                                    \
      to[i] = from[i];                                                                                       \
      seen |= overflow_of(from + i);                                                                         \
    }                                                                                                        \
    return seen >> 31 == 0;                                                                                  \
  }

DEFINE_DELIVERY(deliver_floats, float)
DEFINE_DELIVERY(deliver_doubles, double)

static bool read_row(nsm_model *model, const float *from, void *values, int64_t first, int64_t count,
                     Form form, bool *is_finite) {
  if (form == ON_DEVICE && !model->is_on_host)
    return backend_copy(model, (float *)values + first, from, count, ROUTE_WITHIN);
  if (!model->is_on_host) {
    if (!backend_copy(model, model->staging, from, count, ROUTE_OUT))
      return false;
    from = model->staging;
  }
  *is_finite &= form == AS_DOUBLE ? deliver_doubles((double *)values + first, from, count)
                                  : deliver_floats((float *)values + first, from, count);
  return true;
}

bool read_array(nsm_model *model, nsm_array array, Slot from, void *values, Form form, bool *is_finite) {
  const ArrayLayout *layout = &model->blueprint.arrays[array];
  int64_t stride = model->blueprint.floats[from.buffer] / layout->rows;
  const float *first = model->buffers[from.buffer] + from.index * model->blueprint.state_size;
  for (int64_t row = 0; row < layout->rows; row++)
    if (!read_row(model, first + row * stride, values, row * layout->width, layout->width, form, is_finite))
      return false;
  return backend_wait(model);
}
