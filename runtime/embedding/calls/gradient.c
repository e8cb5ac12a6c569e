// The rollout so far, backward. Only its states are kept: each backward pass computes its activations again.
#include "runtime/embedding/calls/handle.h"

#include <inttypes.h>

typedef enum { INTO_PORT, OUT_OF_PORT } Way;

// The gradients of `count` states, from `first` on.
static bool move_gradients(nsm_model *model, Buffer port, Way way, int64_t first, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    Slot piece = {port, i}, state = {BUFFER_STATES_GRADIENT, first + i};
    if (!copy_slot(model, way == INTO_PORT ? piece : state, way == INTO_PORT ? state : piece,
                   model->blueprint.state_size))
      return false;
  }
  return true;
}

static bool clear_gradients(nsm_model *model) {
  const Blueprint *blueprint = &model->blueprint;
  for (Buffer sum = BUFFER_TIME_GRADIENT; sum < BUFFER_COUNT; sum++)
    if (!clear_buffer(model, sum, blueprint->floats[sum] / blueprint->batch))
      return false;
  return clear_buffer(model, BUFFER_STATES_GRADIENT, model->journey.states * blueprint->state_size);
}

static bool back_through_decoding(nsm_model *model) {
  const Journey *journey = &model->journey;
  Buffer latent = port_of(MAP_DECODE, PORT_INPUT_GRADIENT);
  if (!has_map(&model->blueprint, MAP_DECODE))
    return move_gradients(model, model->blueprint.arrays[NSM_WEIGHTS].buffer, OUT_OF_PORT, journey->current,
                          1);
  return journey_decode(model) && clear_buffer(model, latent, model->blueprint.state_size) &&
         run_map(model, MAP_DECODE, PASS_BACKWARD, (Run){.draw = journey->decoding_draw}) &&
         move_gradients(model, latent, OUT_OF_PORT, journey->current, 1);
}

static bool back_through_run(nsm_model *model, int64_t number) {
  const Blueprint *blueprint = &model->blueprint;
  Run run = model->tape[number];
  Buffer start = port_of(MAP_MOVE, PORT_INPUT_GRADIENT), results = port_of(MAP_MOVE, PORT_OUTPUT_GRADIENT);
  return load_anchor(model, run.anchor) &&
         move_gradients(model, start, INTO_PORT, run.anchor, blueprint->given) &&
         move_gradients(model, results, INTO_PORT, blueprint->given + number * blueprint->frames,
                        blueprint->frames) &&
         run_map(model, MAP_MOVE, PASS_BACKWARD, run) &&
         move_gradients(model, start, OUT_OF_PORT, run.anchor, blueprint->given);
}

// Only the last run's lead time changes with the rollout's time.
static bool back_through_runs(nsm_model *model) {
  int64_t last = model->journey.runs - 1;
  if (last < 0)
    return true;
  bool done = back_through_run(model, last) &&
              (!model->blueprint.floats[BUFFER_TIME_GRADIENT] ||
               copy_slot(model, (Slot){BUFFER_TIME_GRADIENT, 0}, (Slot){BUFFER_LEAD_TIME_GRADIENT, 0}, 1));
  for (int64_t number = last - 1; done && number >= 0; number--)
    done = !model->tape[number].is_built_on || back_through_run(model, number);
  return done && load_anchor(model, model->journey.anchor);
}

static bool back_to_given_field(nsm_model *model, int64_t frame) {
  const Blueprint *blueprint = &model->blueprint;
  Slot result = {BUFFER_START_GRADIENT, frame}, field = {port_of(MAP_ENCODE, PORT_INPUT_GRADIENT), 0};
  if (!has_map(blueprint, MAP_ENCODE))
    return copy_slot(model, result, (Slot){BUFFER_STATES_GRADIENT, frame}, blueprint->field_size);
  return load_given_field(model, frame) && clear_buffer(model, field.buffer, blueprint->field_size) &&
         move_gradients(model, port_of(MAP_ENCODE, PORT_OUTPUT_GRADIENT), INTO_PORT, frame, 1) &&
         run_map(model, MAP_ENCODE, PASS_BACKWARD, (Run){.draw = model->journey.encoding_draw + frame}) &&
         copy_slot(model, result, field, blueprint->field_size);
}

bool journey_differentiate(nsm_model *model) {
  Journey *journey = &model->journey;
  if (journey->is_differentiated)
    return true;
  if (!journey->can_be_repeated)
    return refuse(model,
                  "gradients need a rollout from NSM_START, whose other inputs have not been set since");
  if (journey->runs > model->blueprint.options.gradient_steps)
    return refuse(model, "the rollout has taken %" PRId64 " steps, and the option gradient_steps is %d",
                  journey->runs, model->blueprint.options.gradient_steps);
  bool done = clear_gradients(model) && back_through_decoding(model) && back_through_runs(model);
  for (int64_t frame = 0; done && frame < model->blueprint.given; frame++)
    done = back_to_given_field(model, frame);
  journey->is_differentiated = done;
  return done;
}
