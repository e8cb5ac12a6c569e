! The benchmark's loop in Fortran, for its Python to call.
module loops
  use, intrinsic :: iso_c_binding
  use nsm
  implicit none
  type(nsm_model) :: model
contains
  subroutine load_in_fortran(path, length) bind(c)
    integer(c_int), value :: length
    character(kind=c_char), intent(in) :: path(length)
    call nsm_free(model)
    model = nsm_load(transfer(path, repeat(" ", length)))
  end subroutine

  integer(c_int) function call_from_fortran(start, field, nx, ny, channels, calls) result(failed) bind(c)
    integer(c_int), value :: nx, ny, channels, calls
    real(c_double), intent(in) :: start(channels, ny, nx)
    real(c_double), intent(inout) :: field(channels, ny, nx)
    integer :: number
    failed = 0
    do number = 1, calls
      failed = ior(failed, nsm_predict(model, start, 0.5_c_double, field))
    end do
  end function
end module
