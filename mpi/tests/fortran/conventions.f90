! What Fortran passes differently from C, through the mpi module, on two ranks.
program conventions
  use mpi
  implicit none
  integer :: rank, code

  call MPI_Init(code)
  call MPI_Comm_rank(comm=MPI_COMM_WORLD, rank=rank, ierror=code)
  call special_addresses()
  call indices_count_from_one()
  call strings_are_padded()
  call attributes_are_integers()
  call check(MPI_Wtick() > 0 .and. MPI_Aint_add(1_MPI_ADDRESS_KIND, 2_MPI_ADDRESS_KIND) == 3, 'functions')
  call MPI_Finalize(code)

contains

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop what
  end subroutine

  subroutine special_addresses()
    integer, volatile :: value
    integer :: total, absolute, ring, ins, outs
    integer(MPI_ADDRESS_KIND) :: place(1)
    logical :: weighted

    total = rank + 1
    call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, code)
    call check(total == 3, 'MPI_IN_PLACE')
    call MPI_Get_address(value, place(1), code)
    call MPI_Type_create_hindexed(1, [1], place, MPI_INTEGER, absolute, code)
    call MPI_Type_commit(absolute, code)
    call MPI_Sendrecv(rank, 1, MPI_INTEGER, 1 - rank, 9, MPI_BOTTOM, 1, absolute, 1 - rank, 9, MPI_COMM_WORLD, &
      MPI_STATUS_IGNORE, code)
    call check(value == 1 - rank .and. all(MPI_STATUS_IGNORE == 0), 'MPI_BOTTOM and MPI_STATUS_IGNORE')
    call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [1 - rank], MPI_UNWEIGHTED, 1, [1 - rank], &
      MPI_UNWEIGHTED, MPI_INFO_NULL, .false., ring, code)
    call MPI_Dist_graph_neighbors_count(ring, ins, outs, weighted, code)
    call check(ins == 1 .and. outs == 1 .and. .not. weighted, 'MPI_UNWEIGHTED')
  end subroutine

  subroutine indices_count_from_one()
    integer :: requests(2), status(MPI_STATUS_SIZE), which, bytes
    double precision :: numbers(2, 2)

    requests = MPI_REQUEST_NULL
    call MPI_Irecv(numbers, 4, MPI_DOUBLE_PRECISION, 0, 4, MPI_COMM_SELF, requests(2), code)
    call MPI_Send([1d0], 1, MPI_DOUBLE_PRECISION, 0, 4, MPI_COMM_SELF, code)
    call MPI_Waitany(2, requests, which, status, code)
    call check(which == 2 .and. status(MPI_TAG) == 4, 'the index of a request')
    call MPI_Waitany(2, requests, which, status, code)
    call check(which == MPI_UNDEFINED, 'the index of no request')
    call MPI_Sizeof(numbers, bytes, code)
    call check(bytes == 8, 'MPI_Sizeof')
  end subroutine

  subroutine strings_are_padded()
    character(12) :: value
    integer :: info
    logical :: found

    value = repeat('x', 12)
    call MPI_Info_create(info, code)
    call MPI_Info_set(info, ' colour ', '  deep red  ', code)
    call PMPI_Info_get(info, 'colour', len(value), value, found, code)
    call check(found .and. value == 'deep red', 'an info value')
  end subroutine

  subroutine attributes_are_integers()
    integer(MPI_ADDRESS_KIND) :: value
    integer :: key, copy, narrow
    logical :: found

    call MPI_Attr_get(MPI_COMM_WORLD, MPI_IO, narrow, found, code)
    call check(found .and. narrow == MPI_ANY_SOURCE, 'a predefined attribute')
    call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, key, 0_MPI_ADDRESS_KIND, code)
    call MPI_Comm_set_attr(MPI_COMM_WORLD, key, 2_MPI_ADDRESS_KIND**40, code)
    call MPI_Comm_dup(MPI_COMM_WORLD, copy, code)
    call MPI_Comm_get_attr(copy, key, value, found, code)
    call check(found .and. value == 2_MPI_ADDRESS_KIND**40, 'a copied attribute')
  end subroutine
end program
