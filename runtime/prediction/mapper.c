#include "runtime/prediction/mapper.h"

#include "runtime/channel.h"
#include "runtime/feeding/batch.h"

enum { LARGEST_BATCH = 32, VALUES_PER_BATCH = 1 << 16 };

int64_t suitable_batch(int64_t samples, int64_t values_per_sample) {
  int64_t batch = 1;
  while (batch < MIN(samples, LARGEST_BATCH) && 2 * batch * values_per_sample <= VALUES_PER_BATCH)
    batch *= 2;
  return batch;
}

struct Mapper {
  Executable *executable;
  Batch *inputs;
  Channel *results;
  Draw *draws;
  int64_t batch, values_per_sample;
  Tally *tally;
};

static bool check_data_variables(const Engine *engine, const Graph *graph, GError **error) {
  for (int i = 0; i < graph->variables.count; i++) {
    const char *name = graph->variables.items[i].name;
    if (g_str_has_prefix(name, DATA_PREFIX) && !engine_shape(engine, name, &(Shape){0}))
      return fail_with(error, "the model reads %s, which training has not measured", name);
  }
  return true;
}

Mapper *mapper_create(Engine *engine, const Graph *graph, Source source, Tally *tally, GError **error) {
  Gathers gathers = list_gathers(graph, source);
  Shape results = graph_variable(graph, OUTPUT_PREDICTION)->shape;
  g_autoptr(Mapper) mapper = g_new(Mapper, 1);
  *mapper = (Mapper){.draws = g_new(Draw, gathers.batch),
                     .batch = gathers.batch,
                     .values_per_sample = shape_count(results) / gathers.batch,
                     .tally = tally};
  bool ready = check_data_variables(engine, graph, error) && prepare_inputs(engine, graph, &source, error) &&
               engine_initialize(engine, graph, error) &&
               (mapper->executable = executable_create(engine, graph, error)) &&
               (mapper->inputs = batch_create(engine, &gathers, error)) &&
               (mapper->results = channel_create(engine, OUTPUT_PREDICTION, results, TO_HOST, error));
  return ready ? g_steal_pointer(&mapper) : NULL;
}

void mapper_destroy(Mapper *mapper) {
  executable_destroy(mapper->executable);
  g_clear_pointer(&mapper->inputs, batch_destroy);
  g_clear_pointer(&mapper->results, channel_destroy);
  g_free(mapper->draws);
  g_free(mapper);
}

// A short batch is filled up with copies of its last sample.
static bool send_batch(Mapper *mapper, const Job *job, int64_t first, GError **error) {
  for (int64_t slot = 0; slot < mapper->batch; slot++)
    mapper->draws[slot] = job->draw(job->context, MIN(first + slot, job->samples - 1));
  return batch_send(mapper->inputs, mapper->draws, error);
}

static bool start_run(Mapper *mapper, const Job *job, int64_t run, GError **error) {
  return (run % job->repeats > 0 || send_batch(mapper, job, run / job->repeats * mapper->batch, error)) &&
         executable_run(mapper->executable, error) && channel_request(mapper->results, error);
}

static bool keep_run(Mapper *mapper, const Job *job, int64_t run, GError **error) {
  const float *values = channel_receive(mapper->results, error);
  if (!values)
    return false;
  int64_t first = run / job->repeats * mapper->batch, count = MIN(mapper->batch, job->samples - first);
  for (int64_t slot = 0; slot < count; slot++)
    if (!job->keep(job->context, first + slot, run % job->repeats, values + slot * mapper->values_per_sample,
                   error))
      return false;
  Tally *tally = mapper->tally;
  tally->done += count;
  if (tally->report)
    tally->report(tally->context, tally->done, tally->total);
  return true;
}

bool mapper_run(Mapper *mapper, const Job *job, GError **error) {
  int64_t runs = divide_up(job->samples, mapper->batch) * job->repeats, started = 0, kept = 0;
  while (kept < runs) {
    bool can_start = started < runs && !channel_is_full(mapper->results);
    if (!(can_start ? start_run(mapper, job, started++, error) : keep_run(mapper, job, kept++, error)))
      return false;
  }
  return true;
}
