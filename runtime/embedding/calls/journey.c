// A rollout that learns its times one by one. It makes the leaps that a Timeline plans for the same times.
#include "runtime/embedding/calls/handle.h"

// ---- Runs

// The host keeps the clock, so that a backward pass can draw the numbers of its forward pass again.
static bool set_clock(nsm_model *model, int64_t draw) {
  const int64_t limit = (int64_t)1 << SEED_BITS;
  int64_t seed = draw / limit % limit;
  if (seed != model->seed && !fill_buffer(model, BUFFER_SEED, (double)seed))
    return false;
  model->seed = seed;
  return fill_buffer(model, BUFFER_CLOCK, (double)(draw % limit));
}

static int64_t next_draw(nsm_model *model, Map map) {
  return model->blueprint.is_random[map] ? model->draw++ : 0;
}

bool run_map(nsm_model *model, Map map, Pass pass, Run run) {
  const Blueprint *blueprint = &model->blueprint;
  bool takes_time = map == MAP_MOVE && blueprint->floats[BUFFER_LEAD_TIME];
  return (!blueprint->is_random[map] || set_clock(model, run.draw)) &&
         (!takes_time || fill_buffer(model, BUFFER_LEAD_TIME, run.lead_time)) &&
         backend_run(model, map, pass);
}

// ---- States

Slot state_slot(const nsm_model *model, int64_t state) {
  const Blueprint *blueprint = &model->blueprint;
  if (blueprint->ring)
    return (Slot){BUFFER_STATES, state % blueprint->ring};
  return state == 0 ? (Slot){port_of(MAP_MOVE, PORT_INPUT), 0}
                    : (Slot){port_of(MAP_MOVE, PORT_OUTPUT), (state - 1) % blueprint->frames};
}

static bool add_state(nsm_model *model, Slot from) {
  return copy_slot(model, state_slot(model, model->journey.states++), from, model->blueprint.state_size);
}

bool load_anchor(nsm_model *model, int64_t anchor) {
  for (int64_t i = 0; i < model->blueprint.given; i++)
    if (!copy_slot(model, (Slot){port_of(MAP_MOVE, PORT_INPUT), i}, state_slot(model, anchor + i),
                   model->blueprint.state_size))
      return false;
  return true;
}

bool load_given_field(nsm_model *model, int64_t frame) {
  const Blueprint *blueprint = &model->blueprint;
  return copy_slot(model, (Slot){port_of(MAP_ENCODE, PORT_INPUT), 0},
                   (Slot){blueprint->arrays[NSM_START].buffer, frame}, blueprint->field_size);
}

static bool add_encoded_state(nsm_model *model, int64_t frame) {
  return load_given_field(model, frame) &&
         run_map(model, MAP_ENCODE, PASS_FORWARD, (Run){.draw = next_draw(model, MAP_ENCODE)}) &&
         add_state(model, (Slot){port_of(MAP_ENCODE, PORT_OUTPUT), 0});
}

bool journey_begin(nsm_model *model, nsm_array source) {
  const Blueprint *blueprint = &model->blueprint;
  bool encodes = source == NSM_START && has_map(blueprint, MAP_ENCODE);
  model->journey = (Journey){.has_begun = true,
                             .current = blueprint->given - 1,
                             .encoding_draw = model->draw,
                             .can_be_repeated = source == NSM_START};
  for (int64_t frame = 0; frame < blueprint->given; frame++)
    if (!(encodes ? add_encoded_state(model, frame)
                  : add_state(model, (Slot){port_of(MAP_MOVE, PORT_INPUT), frame})))
      return false;
  return !encodes || load_anchor(model, 0);
}

bool journey_decode(nsm_model *model) {
  Journey *journey = &model->journey;
  if (journey->is_decoded || !has_map(&model->blueprint, MAP_DECODE))
    return true;
  journey->decoding_draw = next_draw(model, MAP_DECODE);
  journey->is_decoded = copy_slot(model, (Slot){port_of(MAP_DECODE, PORT_INPUT), 0},
                                  state_slot(model, journey->current), model->blueprint.state_size) &&
                        run_map(model, MAP_DECODE, PASS_FORWARD, (Run){.draw = journey->decoding_draw});
  return journey->is_decoded;
}

// ---- Moving

static bool predict_from_anchor(nsm_model *model, double lead_time) {
  Journey *journey = &model->journey;
  Run run = {.anchor = journey->anchor, .lead_time = lead_time, .draw = next_draw(model, MAP_MOVE)};
  if (journey->runs < model->blueprint.options.gradient_steps)
    model->tape[journey->runs] = run;
  journey->runs++;
  bool done = run_map(model, MAP_MOVE, PASS_FORWARD, run);
  for (int64_t frame = 0; done && frame < model->blueprint.frames; frame++)
    done = add_state(model, (Slot){port_of(MAP_MOVE, PORT_OUTPUT), frame});
  journey->current = journey->states - 1;
  return done;
}

// The next leap starts from the latest states.
static bool restart(nsm_model *model) {
  const Blueprint *blueprint = &model->blueprint;
  Journey *journey = &model->journey;
  journey->anchor = journey->states - blueprint->given;
  journey->anchor_time = journey->time;
  journey->steps = 0;
  for (int64_t state = journey->anchor; state < journey->states; state++) {
    int64_t run = (state - blueprint->given) / blueprint->frames;
    if (state >= blueprint->given && run < blueprint->options.gradient_steps)
      model->tape[run].is_built_on = true;
  }
  return load_anchor(model, journey->anchor);
}

static bool move_freely(nsm_model *model, double time) {
  Journey *journey = &model->journey;
  Pace pace = model->blueprint.pace;
  double wanted = journey->time + time;
  while (is_beyond_reach(pace, wanted - journey->anchor_time)) {
    if (!ends_leap(pace, journey->time - journey->anchor_time)) {
      journey->time = journey->anchor_time + pace.reach;
      if (!predict_from_anchor(model, pace.reach))
        return false;
    }
    if (!restart(model))
      return false;
  }
  journey->time = wanted;
  return predict_from_anchor(model, wanted - journey->anchor_time);
}

// Of a leap's steps, only the wanted one and those that the next leap starts from need to be predicted.
static bool move_in_steps(nsm_model *model, double time) {
  const Blueprint *blueprint = &model->blueprint;
  Journey *journey = &model->journey;
  Pace pace = blueprint->pace;
  int64_t left = steps_to(pace, time);
  if (left < 1)
    return refuse(model, "the model moves in steps of %g, and cannot move by %g", pace.step, time);
  for (bool at_once = blueprint->frames > 1; left > 0; left--) {
    if (journey->steps == pace.leap && !restart(model))
      return false;
    int64_t step = ++journey->steps;
    bool is_due = at_once ? step == 1 : left == 1 || step > pace.leap - blueprint->given;
    if (is_due && !predict_from_anchor(model, (double)step * pace.step))
      return false;
    journey->current = journey->states - 1 - (at_once ? pace.leap - step : 0);
  }
  return true;
}

static bool move_to_listed_time(nsm_model *model, double time) {
  const Blueprint *blueprint = &model->blueprint;
  Journey *journey = &model->journey;
  const float *times = model->times;
  double wanted = journey->time + time;
  for (int64_t frame = 0; frame < blueprint->frames; frame++) {
    double gap = times[frame] - (frame ? times[frame - 1] : 0);
    if (!(fabs(times[frame] - wanted) <= blueprint->pace.tolerance * gap))
      continue;
    if (journey->runs == 0 && !predict_from_anchor(model, 0))
      return false;
    journey->time = times[frame];
    journey->current = blueprint->given + frame;
    return true;
  }
  return refuse(model,
                "the model predicts the times of NSM_TIMES at once, from %g to %g, and %g is none of them",
                times[0], times[blueprint->frames - 1], wanted);
}

bool journey_step(nsm_model *model, double time) {
  const Blueprint *blueprint = &model->blueprint;
  if (!(time >= 0 && isfinite(time)))
    return refuse(model, "a rollout can move only forward and by a finite time, not by %g", time);
  if (time == 0)
    return true;
  if (!is_countable(blueprint->pace, time))
    return refuse(model, "a time of %g is more than %d of the model's steps", time, MOST_STATES);
  bool moved = blueprint->pace.step > 0                ? move_in_steps(model, time)
               : blueprint->arrays[NSM_TIMES].rank > 0 ? move_to_listed_time(model, time)
                                                       : move_freely(model, time);
  if (moved)
    model->journey.is_decoded = model->journey.is_differentiated = false;
  return moved;
}
