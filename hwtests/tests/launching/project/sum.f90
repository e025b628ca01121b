! Prints the number of ranks and whose MPI this is.
program sum
  use mpi
  implicit none
  integer :: total, length, error
  character(len=MPI_MAX_LIBRARY_VERSION_STRING) :: library
  call MPI_Init(error)
  total = 1
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  call MPI_Get_library_version(library, length, error)
  print '(i0, a)', total, library(1:4)
  call MPI_Finalize(error)
end program
