// Takes three steps with the model of stepper.nsm, and prints each as lines of "step x y channel value".
//
//   cc rollout.c $(pkg-config --cflags --libs nsm) -lm -o rollout && ./rollout out/stepper
#include <math.h>
#include <nsm.h>
#include <stdio.h>

enum { NX = 12, NY = 8, CHANNELS = 2, STEPS = 3 };

static int roll_out(nsm_model *model) {
  float u[NX][NY][CHANNELS];
  for (int x = 0; x < NX; x++)
    for (int y = 0; y < NY; y++) {
      u[x][y][0] = (float)sin(2 * M_PI * x / NX);
      u[x][y][1] = (float)cos(2 * M_PI * y / NY);
    }
  if (nsm_set(model, NSM_START, &u[0][0][0]))
    return 1;

  for (int step = 1; step <= STEPS; step++) {
    if (nsm_step(model, nsm_time_step(model)) || nsm_get(model, NSM_FIELD, &u[0][0][0]))
      return 1;
    for (int x = 0; x < NX; x++)
      for (int y = 0; y < NY; y++)
        for (int channel = 0; channel < CHANNELS; channel++)
          printf("%d %d %d %d %.9g\n", step, x, y, channel, u[x][y][channel]);
  }
  return 0;
}

int main(int count, char **arguments) {
  nsm_model *model = nsm_load(count > 1 ? arguments[1] : "out/stepper", NULL);
  int failed = nsm_size(model, NSM_START) != NX * NY * CHANNELS || roll_out(model);
  if (failed)
    fprintf(stderr, "%s\n", nsm_error(model) ? nsm_error(model) : "the model is for another grid");
  nsm_free(model);
  return failed;
}
