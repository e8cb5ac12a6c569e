! nsm.h for Fortran, with the same names. Compile this file with your own, and link with libnsm or an export.
!
! The arrays are nsm.h's in the same memory, so their axes are reversed: a field is u(channel, z, y, x). Each
! call checks the shape that it is given. Axes of length 1 may be left out, and a flat array will do too.
module nsm
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: nsm_model, nsm_options, nsm_load, nsm_free, nsm_error, nsm_describe, nsm_shape, nsm_names
  public :: nsm_time_step, nsm_duration, nsm_predict, nsm_set, nsm_step, nsm_get, nsm_seed

  integer(c_int), parameter, public :: NSM_CPU = 0, NSM_CUDA = 1
  integer(c_int), parameter, public :: NSM_F32 = 0, NSM_TF32 = 1, NSM_BF16 = 2
  integer(c_int), parameter, public :: &
    NSM_START = 0, NSM_PARAMETERS = 1, NSM_STATICS = 2, NSM_POINTS = 3, NSM_QUERY_POINTS = 4, NSM_MASK = 5, &
    NSM_TIMES = 6, NSM_WEIGHTS = 7, NSM_LATENT = 8, NSM_FIELD = 9, NSM_START_GRADIENT = 10, &
    NSM_PARAMETERS_GRADIENT = 11, NSM_STATICS_GRADIENT = 12, NSM_POINTS_GRADIENT = 13, &
    NSM_QUERY_POINTS_GRADIENT = 14, NSM_TIME_GRADIENT = 15
  integer, parameter :: NSM_MAX_RANK = 6

  ! The sizes of a grid are in the order x, y, z.
  type, bind(c) :: nsm_options
    integer(c_int) :: device = 0, gpu = 0, precision = 0, threads = 0, batch = 0, grid(3) = 0, points = 0
    integer(c_int) :: query_grid(3) = 0, query_points = 0, masked = 0, frames = 0, gradient_steps = 0
  end type

  type :: nsm_model
    private
    type(c_ptr) :: handle = c_null_ptr
    character(:), allocatable :: mismatch ! of the latest call's array, which libnsm then never saw
  end type

  ! A type(c_ptr) is an array in the memory of the model's device.
  interface nsm_predict
    module procedure predict_float, predict_double, predict_device
  end interface
  interface nsm_set
    module procedure set_float, set_double, set_device
  end interface
  interface nsm_get
    module procedure get_float, get_double, get_device
  end interface
  interface nsm_step
    module procedure step_float, step_double
  end interface

  abstract interface
    integer(c_int) function predicting(model, start, time, field) bind(c)
      import
      type(c_ptr), value :: model, start, field
      real(c_double), value :: time
    end function
    integer(c_int) function copying(model, array, values) bind(c)
      import
      type(c_ptr), value :: model, values
      integer(c_int), value :: array
    end function
    real(c_double) function timing(model) bind(c)
      import
      type(c_ptr), value :: model
    end function
  end interface

  ! Each of these is called in one place only: in a second, gfortran 12 passes its values by reference.
  procedure(predicting), bind(c, name="nsm_predict") :: c_predict
  procedure(predicting), bind(c, name="nsm_predict_double") :: c_predict_double
  procedure(predicting), bind(c, name="nsm_predict_device") :: c_predict_device
  procedure(copying), bind(c, name="nsm_set") :: c_set
  procedure(copying), bind(c, name="nsm_set_double") :: c_set_double
  procedure(copying), bind(c, name="nsm_set_device") :: c_set_device
  procedure(copying), bind(c, name="nsm_get") :: c_get
  procedure(copying), bind(c, name="nsm_get_double") :: c_get_double
  procedure(copying), bind(c, name="nsm_get_device") :: c_get_device
  procedure(timing), bind(c, name="nsm_time_step") :: c_time_step
  procedure(timing), bind(c, name="nsm_duration") :: c_duration

  interface
    type(c_ptr) function c_load(path, options) bind(c, name="nsm_load")
      import
      character(kind=c_char), intent(in) :: path(*)
      type(nsm_options), intent(in), optional :: options
    end function
    subroutine c_free(model) bind(c, name="nsm_free")
      import
      type(c_ptr), value :: model
    end subroutine
    pure type(c_ptr) function c_error(model) bind(c, name="nsm_error")
      import
      type(c_ptr), value :: model
    end function
    pure type(c_ptr) function c_describe(model) bind(c, name="nsm_describe")
      import
      type(c_ptr), value :: model
    end function
    pure type(c_ptr) function c_names(model, array) bind(c, name="nsm_names")
      import
      type(c_ptr), value :: model
      integer(c_int), value :: array
    end function
    integer(c_int) function c_shape(model, array, sizes) bind(c, name="nsm_shape")
      import
      type(c_ptr), value :: model
      integer(c_int), value :: array
      integer(c_int64_t), intent(out) :: sizes(*)
    end function
    integer(c_int) function c_step(model, time) bind(c, name="nsm_step")
      import
      type(c_ptr), value :: model
      real(c_double), value :: time
    end function
    integer(c_int) function c_seed(model, seed) bind(c, name="nsm_seed")
      import
      type(c_ptr), value :: model
      integer(c_int), value :: seed
    end function
    pure integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  type(nsm_model) function nsm_load(path, options) result(model)
    character(*), intent(in) :: path
    type(nsm_options), intent(in), optional :: options
    model%handle = c_load(trim(path)//c_null_char, options)
  end function

  subroutine nsm_free(model)
    type(nsm_model), intent(inout) :: model
    call c_free(handle_of(model))
    model%handle = c_null_ptr
  end subroutine

  pure integer function error_length(model)
    type(nsm_model), intent(in) :: model
    error_length = 0
    if (c_associated(c_error(model%handle))) error_length = int(c_strlen(c_error(model%handle)))
    if (allocated(model%mismatch)) error_length = len(model%mismatch)
  end function

  ! Empty if the latest call succeeded. Its length is not deferred: gfortran would keep that where threads share it.
  function nsm_error(model) result(message)
    type(nsm_model), intent(in) :: model
    character(error_length(model)) :: message
    if (allocated(model%mismatch)) then
      message = model%mismatch
    else if (len(message) > 0) then
      call copy_text(c_error(model%handle), message)
    end if
  end function

  function nsm_describe(model) result(description)
    type(nsm_model), intent(in) :: model
    character(c_strlen(c_describe(model%handle))) :: description
    call copy_text(c_describe(model%handle), description)
  end function

  function nsm_names(model, array) result(names)
    type(nsm_model), intent(in) :: model
    integer(c_int), intent(in) :: array
    character(c_strlen(c_names(model%handle, array))) :: names
    call copy_text(c_names(model%handle, array), names)
  end function

  subroutine copy_text(from, text)
    type(c_ptr), intent(in) :: from
    character(*), intent(out) :: text
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(from, letters, [len(text)])
    if (len(text) > 0) text = transfer(letters, text)
  end subroutine

  ! In Fortran's order; empty if the model has no such array.
  function nsm_shape(model, array) result(sizes)
    type(nsm_model), intent(in) :: model
    integer(c_int), intent(in) :: array
    integer, allocatable :: sizes(:)
    integer(c_int64_t) :: wanted(NSM_MAX_RANK)
    integer :: axes
    axes = c_shape(model%handle, array, wanted)
    sizes = int(wanted(axes:1:-1))
  end function

  real(c_double) function nsm_time_step(model)
    type(nsm_model), intent(in) :: model
    nsm_time_step = c_time_step(model%handle)
  end function

  real(c_double) function nsm_duration(model)
    type(nsm_model), intent(in) :: model
    nsm_duration = c_duration(model%handle)
  end function

  integer function nsm_seed(model, seed) result(status)
    type(nsm_model), intent(inout) :: model
    integer(c_int), intent(in) :: seed
    status = c_seed(handle_of(model), seed)
  end function

  ! ---- Checks

  ! For a call that begins anew, with no failure.
  type(c_ptr) function handle_of(model)
    type(nsm_model), intent(inout) :: model
    if (allocated(model%mismatch)) deallocate (model%mismatch)
    handle_of = model%handle
  end function

  subroutine drop_ones(sizes, kept, count)
    integer(c_int64_t), intent(in) :: sizes(:)
    integer(c_int64_t), intent(out) :: kept(:)
    integer, intent(out) :: count
    integer :: axis
    kept = 1
    count = 0
    do axis = 1, size(sizes)
      if (sizes(axis) == 1) cycle
      count = count + 1
      kept(count) = sizes(axis)
    end do
  end subroutine

  ! An array that the model lacks fits, and is left for libnsm to refuse.
  logical function fits(model, array, values)
    type(nsm_model), intent(inout) :: model
    integer(c_int), intent(in) :: array
    type(*), intent(in) :: values(..)
    integer, parameter :: MOST_AXES = 15
    integer(c_int64_t) :: wanted(NSM_MAX_RANK)
    integer(c_int64_t) :: given(MOST_AXES), long_given(MOST_AXES), long_wanted(MOST_AXES)
    integer :: axes, axis, count
    character(400) :: has, needs
    axes = c_shape(handle_of(model), array, wanted)
    do axis = 1, rank(values)
      given(axis) = size(values, axis, c_int64_t)
    end do
    call drop_ones(wanted(axes:1:-1), long_wanted, count)
    call drop_ones(given(:rank(values)), long_given, count)
    fits = axes == 0 .or. all(long_given == long_wanted) .or. (count == 1 .and. long_given(1) == product(long_wanted))
    if (fits) return
    write (has, "(*(i0, :, ', '))") given(:rank(values))
    write (needs, "(*(i0, :, ', '))") wanted(axes:1:-1)
    model%mismatch = "an array has the shape ("//trim(has)//"), and the model needs ("//trim(needs)//")"
  end function

  ! ---- For each kind of array

  integer function predict_float(model, start, time, field) result(status)
    type(nsm_model), intent(inout) :: model
    real(c_float), intent(in), contiguous, target :: start(..)
    real(c_float), intent(in) :: time
    real(c_float), intent(inout), contiguous, target :: field(..)
    status = 1
    if (.not. fits(model, NSM_START, start)) return
    if (fits(model, NSM_FIELD, field)) status = c_predict(model%handle, c_loc(start), real(time, c_double), c_loc(field))
  end function

  integer function predict_double(model, start, time, field) result(status)
    type(nsm_model), intent(inout) :: model
    real(c_double), intent(in), contiguous, target :: start(..)
    real(c_double), intent(in) :: time
    real(c_double), intent(inout), contiguous, target :: field(..)
    status = 1
    if (.not. fits(model, NSM_START, start)) return
    if (fits(model, NSM_FIELD, field)) status = c_predict_double(model%handle, c_loc(start), time, c_loc(field))
  end function

  integer function predict_device(model, start, time, field) result(status)
    type(nsm_model), intent(inout) :: model
    type(c_ptr), intent(in) :: start, field
    real(c_double), intent(in) :: time
    status = c_predict_device(handle_of(model), start, time, field)
  end function

  integer function set_float(model, array, values) result(status)
    type(nsm_model), intent(inout) :: model
    integer(c_int), intent(in) :: array
    real(c_float), intent(in), contiguous, target :: values(..)
    status = 1
    if (fits(model, array, values)) status = c_set(model%handle, array, c_loc(values))
  end function

  integer function set_double(model, array, values) result(status)
    type(nsm_model), intent(inout) :: model
    integer(c_int), intent(in) :: array
    real(c_double), intent(in), contiguous, target :: values(..)
    status = 1
    if (fits(model, array, values)) status = c_set_double(model%handle, array, c_loc(values))
  end function

  integer function set_device(model, array, values) result(status)
    type(nsm_model), intent(inout) :: model
    integer(c_int), intent(in) :: array
    type(c_ptr), intent(in) :: values
    status = c_set_device(handle_of(model), array, values)
  end function

  integer function get_float(model, array, values) result(status)
    type(nsm_model), intent(inout) :: model
    integer(c_int), intent(in) :: array
    real(c_float), intent(inout), contiguous, target :: values(..)
    status = 1
    if (fits(model, array, values)) status = c_get(model%handle, array, c_loc(values))
  end function

  integer function get_double(model, array, values) result(status)
    type(nsm_model), intent(inout) :: model
    integer(c_int), intent(in) :: array
    real(c_double), intent(inout), contiguous, target :: values(..)
    status = 1
    if (fits(model, array, values)) status = c_get_double(model%handle, array, c_loc(values))
  end function

  integer function get_device(model, array, values) result(status)
    type(nsm_model), intent(inout) :: model
    integer(c_int), intent(in) :: array
    type(c_ptr), intent(in) :: values
    status = c_get_device(handle_of(model), array, values)
  end function

  integer function step_float(model, time) result(status)
    type(nsm_model), intent(inout) :: model
    real(c_float), intent(in) :: time
    status = step_double(model, real(time, c_double))
  end function

  integer function step_double(model, time) result(status)
    type(nsm_model), intent(inout) :: model
    real(c_double), intent(in) :: time
    status = c_step(handle_of(model), time)
  end function

end module
