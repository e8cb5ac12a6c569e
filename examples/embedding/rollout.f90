! Takes three steps with the model of stepper.nsm, and prints each as lines of "step x y channel value".
!
!   gfortran $(pkg-config --variable=fortran_source nsm) rollout.f90 $(pkg-config --libs nsm) -o rollout
!   ./rollout out/stepper
program rollout
  use, intrinsic :: iso_fortran_env, only: error_unit, real64
  use nsm
  implicit none
  integer, parameter :: nx = 12, ny = 8, channels = 2, steps = 3
  real(real64), parameter :: pi = acos(-1.0_real64)
  real(real64) :: u(0:channels - 1, 0:ny - 1, 0:nx - 1) ! the reverse of C's order
  character(4096) :: path = "out/stepper"
  type(nsm_model) :: model
  integer :: step, x, y, channel

  if (command_argument_count() > 0) call get_command_argument(1, path)
  model = nsm_load(path)
  do concurrent(x=0:nx - 1, y=0:ny - 1)
    u(:, y, x) = [sin(2*pi*x/nx), cos(2*pi*y/ny)]
  end do
  call check(nsm_set(model, NSM_START, u))

  do step = 1, steps
    call check(nsm_step(model, nsm_time_step(model)))
    call check(nsm_get(model, NSM_FIELD, u))
    print "(4(i0, 1x), es16.8)", &
      (((step, x, y, channel, u(channel, y, x), channel=0, channels - 1), y=0, ny - 1), x=0, nx - 1)
  end do
  call nsm_free(model)

contains

  subroutine check(status)
    integer, intent(in) :: status
    if (status == 0) return
    write (error_unit, "(a)") nsm_error(model)
    stop 1
  end subroutine

end program
