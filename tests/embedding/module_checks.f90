! What the Fortran example leaves out, on the model in out/stepper: options, shapes, single precision and mistakes.
program module_checks
  use, intrinsic :: iso_c_binding
  use nsm
  implicit none
  type(nsm_model) :: model
  real(c_float), target :: start(2, 8, 12), field(2, 8, 12), flat(2*8*12), wide(4, 8, 12)
  real(c_double) :: doubles(2, 8, 12)

  model = nsm_load("absent")
  if (index(nsm_error(model), "absent") == 0) error stop "a missing file has no message"
  call nsm_free(model)

  model = nsm_load("out/named")
  if (nsm_names(model, NSM_START) /= "pressure (Pa), velocity") error stop "the names are wrong"
  if (len(nsm_names(model, NSM_STATICS)) /= 0) error stop "there are static fields"
  call nsm_free(model)

  model = nsm_load("out/stepper", nsm_options(batch=1, gradient_steps=1))
  if (nsm_error(model) /= "" .or. any(nsm_shape(model, NSM_WEIGHTS) /= [2, 8, 12, 1])) error stop "the shape is wrong"
  if (index(nsm_describe(model), "CPU, 1 thread, ") /= 1) error stop "the description is wrong"
  if (size(nsm_shape(model, NSM_LATENT)) /= 0) error stop "there is a latent"
  if (abs(nsm_duration(model) - 0.05) > 1e-6) error stop "the duration is wrong"
  call random_number(start)
  call succeeds(nsm_seed(model, 3))
  call succeeds(nsm_predict(model, start, 0.1, field))
  call succeeds(nsm_predict(model, real(start, c_double), 0.1_c_double, doubles))
  if (any(doubles /= field) .or. all(field == start)) error stop "the precisions differ"

  call succeeds(nsm_set(model, NSM_START, start))
  call succeeds(nsm_step(model, 0.1))
  call succeeds(nsm_get(model, NSM_FIELD, wide(1:4:2, :, :)))
  if (any(wide(1:4:2, :, :) /= field)) error stop "a section is filled wrongly"

  call succeeds(nsm_set(model, NSM_START, c_loc(start)))
  call succeeds(nsm_get(model, NSM_FIELD, c_loc(flat)))
  if (any(reshape(flat, shape(start)) /= start)) error stop "the start has changed"
  call succeeds(nsm_predict(model, c_loc(start), 0.1_c_double, c_loc(flat)))
  if (any(reshape(flat, shape(field)) /= field)) error stop "pointers give another result"
  call succeeds(nsm_get(model, NSM_FIELD, flat))

  call fails(nsm_set(model, NSM_START, reshape(start, [12, 8, 2])), "(12, 8, 2), and the model needs (2, 8, 12, 1)")
  call fails(nsm_predict(model, start, 0.1, flat(2:)), "(191)")
  call fails(nsm_step(model, 0.07), "steps of 0.05")
  call fails(nsm_get(model, NSM_LATENT, flat), "no NSM_LATENT")
  call nsm_free(model)
  call fails(nsm_step(model, 0.1), "no handle")

contains

  subroutine succeeds(status)
    integer, intent(in) :: status
    if (status /= 0 .or. nsm_error(model) /= "") error stop "a call failed: "//nsm_error(model)
  end subroutine

  subroutine fails(status, cause)
    integer, intent(in) :: status
    character(*), intent(in) :: cause
    if (status == 0 .or. index(nsm_error(model), cause) == 0) error stop "not "//cause//" but "//nsm_error(model)
  end subroutine

end program
