! Weft's `mpi` module, for MPI 3.1. It holds no code, and `mpif90` compiles it when it is first needed.
! Generated from mpi/src by `UPDATE_EXPECT=1 cargo test -p weft-mpi --lib`.
module mpi
  implicit none
  include 'mpif.h'

  interface
    subroutine MPI_Sizeof(x, size, ierror) bind(c, name='weft_fortran_sizeof')
      use, intrinsic :: iso_c_binding, only: c_int
      type(*), dimension(..) :: x
      integer(c_int), intent(out) :: size, ierror
    end subroutine
    subroutine MPI_Init(ierror)
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Init_thread(required, provided, ierror)
      integer :: required, provided
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Finalize(ierror)
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Abort(comm, errorcode, ierror)
      integer :: comm, errorcode
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Initialized(flag, ierror)
      logical :: flag
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Finalized(flag, ierror)
      logical :: flag
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Query_thread(provided, ierror)
      integer :: provided
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Is_thread_main(flag, ierror)
      logical :: flag
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Get_version(version, subversion, ierror)
      integer :: version, subversion
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Get_library_version(version, resultlen, ierror)
      character(*) :: version
      integer :: resultlen
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Get_processor_name(name, resultlen, ierror)
      character(*) :: name
      integer :: resultlen
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Alloc_mem(size, info, baseptr, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: baseptr
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: baseptr
      integer(8) :: size
      integer :: info
      type(*), dimension(*) :: baseptr
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Free_mem(base, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: base
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: base
      type(*), dimension(*) :: base
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_create_errhandler(comm_errhandler_fn, errhandler, ierror)
      external :: comm_errhandler_fn
      integer :: errhandler
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_create_errhandler(win_errhandler_fn, errhandler, ierror)
      external :: win_errhandler_fn
      integer :: errhandler
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_set_errhandler(comm, errhandler, ierror)
      integer :: comm, errhandler
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_get_errhandler(comm, errhandler, ierror)
      integer :: comm, errhandler
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_call_errhandler(comm, errorcode, ierror)
      integer :: comm, errorcode
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Errhandler_free(errhandler, ierror)
      integer :: errhandler
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Error_class(errorcode, errorclass, ierror)
      integer :: errorcode, errorclass
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Error_string(errorcode, string, resultlen, ierror)
      integer :: errorcode, resultlen
      character(*) :: string
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Add_error_class(errorclass, ierror)
      integer :: errorclass
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Add_error_code(errorclass, errorcode, ierror)
      integer :: errorclass, errorcode
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Add_error_string(errorcode, string, ierror)
      integer :: errorcode
      character(*) :: string
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Info_create(info, ierror)
      integer :: info
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Info_create_env(info, ierror)
      integer :: info
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Info_dup(info, newinfo, ierror)
      integer :: info, newinfo
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Info_free(info, ierror)
      integer :: info
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Info_set(info, key, value, ierror)
      integer :: info
      character(*) :: key, value
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Info_delete(info, key, ierror)
      integer :: info
      character(*) :: key
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Info_get(info, key, valuelen, value, flag, ierror)
      integer :: info, valuelen
      character(*) :: key, value
      logical :: flag
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Info_get_string(info, key, buflen, value, flag, ierror)
      integer :: info, buflen
      character(*) :: key, value
      logical :: flag
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Info_get_valuelen(info, key, valuelen, flag, ierror)
      integer :: info, valuelen
      character(*) :: key
      logical :: flag
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Info_get_nkeys(info, nkeys, ierror)
      integer :: info, nkeys
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Info_get_nthkey(info, n, key, ierror)
      integer :: info, n
      character(*) :: key
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_create_keyval(comm_copy_attr_fn, comm_delete_attr_fn, comm_keyval, extra_state, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: extra_state
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: extra_state
      external :: comm_copy_attr_fn, comm_delete_attr_fn
      integer :: comm_keyval
      type(*), dimension(*) :: extra_state
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_free_keyval(comm_keyval, ierror)
      integer :: comm_keyval
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_set_attr(comm, comm_keyval, attribute_val, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: attribute_val
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: attribute_val
      integer :: comm, comm_keyval
      type(*), dimension(*) :: attribute_val
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_get_attr(comm, comm_keyval, attribute_val, flag, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: attribute_val
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: attribute_val
      integer :: comm, comm_keyval
      type(*), dimension(*) :: attribute_val
      logical :: flag
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_delete_attr(comm, comm_keyval, ierror)
      integer :: comm, comm_keyval
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_create_keyval(type_copy_attr_fn, type_delete_attr_fn, type_keyval, extra_state, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: extra_state
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: extra_state
      external :: type_copy_attr_fn, type_delete_attr_fn
      integer :: type_keyval
      type(*), dimension(*) :: extra_state
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_free_keyval(type_keyval, ierror)
      integer :: type_keyval
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_set_attr(datatype, type_keyval, attribute_val, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: attribute_val
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: attribute_val
      integer :: datatype, type_keyval
      type(*), dimension(*) :: attribute_val
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_get_attr(datatype, type_keyval, attribute_val, flag, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: attribute_val
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: attribute_val
      integer :: datatype, type_keyval
      type(*), dimension(*) :: attribute_val
      logical :: flag
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_delete_attr(datatype, type_keyval, ierror)
      integer :: datatype, type_keyval
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_create_keyval(win_copy_attr_fn, win_delete_attr_fn, win_keyval, extra_state, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: extra_state
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: extra_state
      external :: win_copy_attr_fn, win_delete_attr_fn
      integer :: win_keyval
      type(*), dimension(*) :: extra_state
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_free_keyval(win_keyval, ierror)
      integer :: win_keyval
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_group(comm, group, ierror)
      integer :: comm, group
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_remote_group(comm, group, ierror)
      integer :: comm, group
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Group_size(group, size, ierror)
      integer :: group, size
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Group_rank(group, rank, ierror)
      integer :: group, rank
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Group_translate_ranks(group1, n, ranks1, group2, ranks2, ierror)
      integer :: group1, n, group2
      integer, dimension(*) :: ranks1, ranks2
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Group_compare(group1, group2, result, ierror)
      integer :: group1, group2, result
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Group_union(group1, group2, newgroup, ierror)
      integer :: group1, group2, newgroup
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Group_intersection(group1, group2, newgroup, ierror)
      integer :: group1, group2, newgroup
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Group_difference(group1, group2, newgroup, ierror)
      integer :: group1, group2, newgroup
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Group_incl(group, n, ranks, newgroup, ierror)
      integer :: group, n, newgroup
      integer, dimension(*) :: ranks
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Group_excl(group, n, ranks, newgroup, ierror)
      integer :: group, n, newgroup
      integer, dimension(*) :: ranks
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Group_range_incl(group, n, ranges, newgroup, ierror)
      integer :: group, n, newgroup
      integer, dimension(*) :: ranges
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Group_range_excl(group, n, ranges, newgroup, ierror)
      integer :: group, n, newgroup
      integer, dimension(*) :: ranges
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Group_free(group, ierror)
      integer :: group
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_rank(comm, rank, ierror)
      integer :: comm, rank
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_size(comm, size, ierror)
      integer :: comm, size
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_dup(comm, newcomm, ierror)
      integer :: comm, newcomm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_dup_with_info(comm, info, newcomm, ierror)
      integer :: comm, info, newcomm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_idup(comm, newcomm, request, ierror)
      integer :: comm, newcomm, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_idup_with_info(comm, info, newcomm, request, ierror)
      integer :: comm, info, newcomm, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_create(comm, group, newcomm, ierror)
      integer :: comm, group, newcomm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_create_group(comm, group, tag, newcomm, ierror)
      integer :: comm, group, tag, newcomm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_split_type(comm, split_type, key, info, newcomm, ierror)
      integer :: comm, split_type, key, info, newcomm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_set_info(comm, info, ierror)
      integer :: comm, info
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_get_info(comm, info_used, ierror)
      integer :: comm, info_used
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_split(comm, color, key, newcomm, ierror)
      integer :: comm, color, key, newcomm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_free(comm, ierror)
      integer :: comm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_compare(comm1, comm2, result, ierror)
      integer :: comm1, comm2, result
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_set_name(comm, comm_name, ierror)
      integer :: comm
      character(*) :: comm_name
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_get_name(comm, comm_name, resultlen, ierror)
      integer :: comm, resultlen
      character(*) :: comm_name
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_test_inter(comm, flag, ierror)
      integer :: comm
      logical :: flag
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_remote_size(comm, size, ierror)
      integer :: comm, size
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Intercomm_create(local_comm, local_leader, peer_comm, remote_leader, tag, newintercomm, ierror)
      integer :: local_comm, local_leader, peer_comm, remote_leader, tag, newintercomm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Intercomm_merge(intercomm, high, newintracomm, ierror)
      integer :: intercomm, newintracomm
      logical :: high
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Topo_test(comm, status, ierror)
      integer :: comm, status
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Dims_create(nnodes, ndims, dims, ierror)
      integer :: nnodes, ndims
      integer, dimension(*) :: dims
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Cart_create(comm_old, ndims, dims, periods, reorder, comm_cart, ierror)
      integer :: comm_old, ndims, comm_cart
      integer, dimension(*) :: dims
      logical, dimension(*) :: periods
      logical :: reorder
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Cart_map(comm, ndims, dims, periods, newrank, ierror)
      integer :: comm, ndims, newrank
      integer, dimension(*) :: dims
      logical, dimension(*) :: periods
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Cart_sub(comm, remain_dims, newcomm, ierror)
      integer :: comm, newcomm
      logical, dimension(*) :: remain_dims
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Cartdim_get(comm, ndims, ierror)
      integer :: comm, ndims
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Cart_get(comm, maxdims, dims, periods, coords, ierror)
      integer :: comm, maxdims
      integer, dimension(*) :: dims, coords
      logical, dimension(*) :: periods
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Cart_coords(comm, rank, maxdims, coords, ierror)
      integer :: comm, rank, maxdims
      integer, dimension(*) :: coords
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Cart_rank(comm, coords, rank, ierror)
      integer :: comm, rank
      integer, dimension(*) :: coords
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Cart_shift(comm, direction, disp, rank_source, rank_dest, ierror)
      integer :: comm, direction, disp, rank_source, rank_dest
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Graph_create(comm_old, nnodes, index, edges, reorder, comm_graph, ierror)
      integer :: comm_old, nnodes, comm_graph
      integer, dimension(*) :: index, edges
      logical :: reorder
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Graph_map(comm, nnodes, index, edges, newrank, ierror)
      integer :: comm, nnodes, newrank
      integer, dimension(*) :: index, edges
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Graphdims_get(comm, nnodes, nedges, ierror)
      integer :: comm, nnodes, nedges
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Graph_get(comm, maxindex, maxedges, index, edges, ierror)
      integer :: comm, maxindex, maxedges
      integer, dimension(*) :: index, edges
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Graph_neighbors_count(comm, rank, nneighbors, ierror)
      integer :: comm, rank, nneighbors
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Graph_neighbors(comm, rank, maxneighbors, neighbors, ierror)
      integer :: comm, rank, maxneighbors
      integer, dimension(*) :: neighbors
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Dist_graph_create_adjacent(comm_old, indegree, sources, sourceweights, outdegree, destinations, destweights, &
        info, reorder, comm_dist_graph, ierror)
      integer :: comm_old, indegree, outdegree, info, comm_dist_graph
      integer, dimension(*) :: sources, sourceweights, destinations, destweights
      logical :: reorder
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Dist_graph_create(comm_old, n, sources, degrees, destinations, weights, info, reorder, &
        comm_dist_graph, ierror)
      integer :: comm_old, n, info, comm_dist_graph
      integer, dimension(*) :: sources, degrees, destinations, weights
      logical :: reorder
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Dist_graph_neighbors_count(comm, indegree, outdegree, weighted, ierror)
      integer :: comm, indegree, outdegree
      logical :: weighted
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Dist_graph_neighbors(comm, maxindegree, sources, sourceweights, maxoutdegree, destinations, &
        destweights, ierror)
      integer :: comm, maxindegree, maxoutdegree
      integer, dimension(*) :: sources, sourceweights, destinations, destweights
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Open_port(info, port_name, ierror)
      integer :: info
      character(*) :: port_name
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Close_port(port_name, ierror)
      character(*) :: port_name
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_accept(port_name, info, root, comm, newcomm, ierror)
      character(*) :: port_name
      integer :: info, root, comm, newcomm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_connect(port_name, info, root, comm, newcomm, ierror)
      character(*) :: port_name
      integer :: info, root, comm, newcomm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_join(fd, intercomm, ierror)
      integer :: fd, intercomm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_disconnect(comm, ierror)
      integer :: comm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Publish_name(service_name, info, port_name, ierror)
      character(*) :: service_name, port_name
      integer :: info
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Lookup_name(service_name, info, port_name, ierror)
      character(*) :: service_name, port_name
      integer :: info
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Unpublish_name(service_name, info, port_name, ierror)
      character(*) :: service_name, port_name
      integer :: info
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_spawn(command, argv, maxprocs, info, root, comm, intercomm, array_of_errcodes, ierror)
      character(*) :: command
      character(*), dimension(*) :: argv
      integer :: maxprocs, info, root, comm, intercomm
      integer, dimension(*) :: array_of_errcodes
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_spawn_multiple(count, array_of_commands, array_of_argv, array_of_maxprocs, array_of_info, root, &
        comm, intercomm, array_of_errcodes, ierror)
      integer :: count, root, comm, intercomm
      character(*), dimension(*) :: array_of_commands, array_of_argv
      integer, dimension(*) :: array_of_maxprocs, array_of_info, array_of_errcodes
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Comm_get_parent(parent, ierror)
      integer :: parent
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_contiguous(count, oldtype, newtype, ierror)
      integer :: count, oldtype, newtype
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_vector(count, blocklength, stride, oldtype, newtype, ierror)
      integer :: count, blocklength, stride, oldtype, newtype
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_create_hvector(count, blocklength, stride, oldtype, newtype, ierror)
      integer :: count, blocklength, oldtype, newtype
      integer(8) :: stride
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_indexed(count, array_of_blocklengths, array_of_displacements, oldtype, newtype, ierror)
      integer :: count, oldtype, newtype
      integer, dimension(*) :: array_of_blocklengths, array_of_displacements
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_create_hindexed(count, array_of_blocklengths, array_of_displacements, oldtype, newtype, ierror)
      integer :: count, oldtype, newtype
      integer, dimension(*) :: array_of_blocklengths
      integer(8), dimension(*) :: array_of_displacements
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_create_indexed_block(count, blocklength, array_of_displacements, oldtype, newtype, ierror)
      integer :: count, blocklength, oldtype, newtype
      integer, dimension(*) :: array_of_displacements
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_create_hindexed_block(count, blocklength, array_of_displacements, oldtype, newtype, ierror)
      integer :: count, blocklength, oldtype, newtype
      integer(8), dimension(*) :: array_of_displacements
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_create_struct(count, array_of_blocklengths, array_of_displacements, array_of_types, newtype, &
        ierror)
      integer :: count, newtype
      integer, dimension(*) :: array_of_blocklengths, array_of_types
      integer(8), dimension(*) :: array_of_displacements
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_create_subarray(ndims, array_of_sizes, array_of_subsizes, array_of_starts, order, oldtype, &
        newtype, ierror)
      integer :: ndims, order, oldtype, newtype
      integer, dimension(*) :: array_of_sizes, array_of_subsizes, array_of_starts
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_create_darray(size, rank, ndims, array_of_gsizes, array_of_distribs, array_of_dargs, &
        array_of_psizes, order, oldtype, newtype, ierror)
      integer :: size, rank, ndims, order, oldtype, newtype
      integer, dimension(*) :: array_of_gsizes, array_of_distribs, array_of_dargs, array_of_psizes
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_create_resized(oldtype, lb, extent, newtype, ierror)
      integer :: oldtype, newtype
      integer(8) :: lb, extent
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_dup(oldtype, newtype, ierror)
      integer :: oldtype, newtype
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_create_f90_integer(r, newtype, ierror)
      integer :: r, newtype
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_create_f90_real(p, r, newtype, ierror)
      integer :: p, r, newtype
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_create_f90_complex(p, r, newtype, ierror)
      integer :: p, r, newtype
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_match_size(typeclass, size, datatype, ierror)
      integer :: typeclass, size, datatype
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_commit(datatype, ierror)
      integer :: datatype
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_free(datatype, ierror)
      integer :: datatype
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_size(datatype, size, ierror)
      integer :: datatype, size
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_size_x(datatype, size, ierror)
      integer :: datatype
      integer(8) :: size
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_get_extent(datatype, lb, extent, ierror)
      integer :: datatype
      integer(8) :: lb, extent
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_get_extent_x(datatype, lb, extent, ierror)
      integer :: datatype
      integer(8) :: lb, extent
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_get_true_extent(datatype, true_lb, true_extent, ierror)
      integer :: datatype
      integer(8) :: true_lb, true_extent
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_get_true_extent_x(datatype, true_lb, true_extent, ierror)
      integer :: datatype
      integer(8) :: true_lb, true_extent
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_get_envelope(datatype, num_integers, num_addresses, num_datatypes, combiner, ierror)
      integer :: datatype, num_integers, num_addresses, num_datatypes, combiner
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_get_contents(datatype, max_integers, max_addresses, max_datatypes, array_of_integers, &
        array_of_addresses, array_of_datatypes, ierror)
      integer :: datatype, max_integers, max_addresses, max_datatypes
      integer, dimension(*) :: array_of_integers, array_of_datatypes
      integer(8), dimension(*) :: array_of_addresses
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_set_name(datatype, type_name, ierror)
      integer :: datatype
      character(*) :: type_name
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_get_name(datatype, type_name, resultlen, ierror)
      integer :: datatype, resultlen
      character(*) :: type_name
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Get_address(location, address, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: location
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: location
      type(*), dimension(*) :: location
      integer(8) :: address
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Pack(inbuf, incount, datatype, outbuf, outsize, position, comm, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: inbuf, outbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: inbuf, outbuf
      type(*), dimension(*) :: inbuf, outbuf
      integer :: incount, datatype, outsize, position, comm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Unpack(inbuf, insize, position, outbuf, outcount, datatype, comm, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: inbuf, outbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: inbuf, outbuf
      type(*), dimension(*) :: inbuf, outbuf
      integer :: insize, position, outcount, datatype, comm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Pack_size(incount, datatype, comm, size, ierror)
      integer :: incount, datatype, comm, size
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Pack_external(datarep, inbuf, incount, datatype, outbuf, outsize, position, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: inbuf, outbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: inbuf, outbuf
      character(*) :: datarep
      type(*), dimension(*) :: inbuf, outbuf
      integer :: incount, datatype
      integer(8) :: outsize, position
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Unpack_external(datarep, inbuf, insize, position, outbuf, outcount, datatype, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: inbuf, outbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: inbuf, outbuf
      character(*) :: datarep
      type(*), dimension(*) :: inbuf, outbuf
      integer(8) :: insize, position
      integer :: outcount, datatype
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Pack_external_size(datarep, incount, datatype, size, ierror)
      character(*) :: datarep
      integer :: incount, datatype
      integer(8) :: size
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Send(buf, count, datatype, dest, tag, comm, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf
      type(*), dimension(*) :: buf
      integer :: count, datatype, dest, tag, comm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Isend(buf, count, datatype, dest, tag, comm, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf
      type(*), dimension(*) :: buf
      integer :: count, datatype, dest, tag, comm, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Recv(buf, count, datatype, source, tag, comm, status, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf
      type(*), dimension(*) :: buf
      integer :: count, datatype, source, tag, comm
      integer, dimension(*) :: status
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Irecv(buf, count, datatype, source, tag, comm, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf
      type(*), dimension(*) :: buf
      integer :: count, datatype, source, tag, comm, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Sendrecv(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount, recvtype, &
        source, recvtag, comm, status, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: sendcount, sendtype, dest, sendtag, recvcount, recvtype, source, recvtag, comm
      integer, dimension(*) :: status
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Sendrecv_replace(buf, count, datatype, dest, sendtag, source, recvtag, comm, status, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf
      type(*), dimension(*) :: buf
      integer :: count, datatype, dest, sendtag, source, recvtag, comm
      integer, dimension(*) :: status
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Recv_init(buf, count, datatype, source, tag, comm, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf
      type(*), dimension(*) :: buf
      integer :: count, datatype, source, tag, comm, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Buffer_attach(buffer, size, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buffer
      type(*), dimension(*) :: buffer
      integer :: size
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Buffer_detach(buffer_addr, size, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer_addr
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buffer_addr
      type(*), dimension(*) :: buffer_addr
      integer :: size
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Probe(source, tag, comm, status, ierror)
      integer :: source, tag, comm
      integer, dimension(*) :: status
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Iprobe(source, tag, comm, flag, status, ierror)
      integer :: source, tag, comm
      logical :: flag
      integer, dimension(*) :: status
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Mprobe(source, tag, comm, message, status, ierror)
      integer :: source, tag, comm, message
      integer, dimension(*) :: status
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Improbe(source, tag, comm, flag, message, status, ierror)
      integer :: source, tag, comm, message
      logical :: flag
      integer, dimension(*) :: status
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Mrecv(buf, count, datatype, message, status, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf
      type(*), dimension(*) :: buf
      integer :: count, datatype, message
      integer, dimension(*) :: status
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Imrecv(buf, count, datatype, message, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf
      type(*), dimension(*) :: buf
      integer :: count, datatype, message, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Ssend(buf, count, datatype, dest, tag, comm, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf
      type(*), dimension(*) :: buf
      integer :: count, datatype, dest, tag, comm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Rsend(buf, count, datatype, dest, tag, comm, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf
      type(*), dimension(*) :: buf
      integer :: count, datatype, dest, tag, comm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Bsend(buf, count, datatype, dest, tag, comm, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf
      type(*), dimension(*) :: buf
      integer :: count, datatype, dest, tag, comm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Issend(buf, count, datatype, dest, tag, comm, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf
      type(*), dimension(*) :: buf
      integer :: count, datatype, dest, tag, comm, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Irsend(buf, count, datatype, dest, tag, comm, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf
      type(*), dimension(*) :: buf
      integer :: count, datatype, dest, tag, comm, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Ibsend(buf, count, datatype, dest, tag, comm, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf
      type(*), dimension(*) :: buf
      integer :: count, datatype, dest, tag, comm, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Send_init(buf, count, datatype, dest, tag, comm, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf
      type(*), dimension(*) :: buf
      integer :: count, datatype, dest, tag, comm, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Ssend_init(buf, count, datatype, dest, tag, comm, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf
      type(*), dimension(*) :: buf
      integer :: count, datatype, dest, tag, comm, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Rsend_init(buf, count, datatype, dest, tag, comm, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf
      type(*), dimension(*) :: buf
      integer :: count, datatype, dest, tag, comm, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Bsend_init(buf, count, datatype, dest, tag, comm, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf
      type(*), dimension(*) :: buf
      integer :: count, datatype, dest, tag, comm, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Test(request, flag, status, ierror)
      integer :: request
      logical :: flag
      integer, dimension(*) :: status
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Wait(request, status, ierror)
      integer :: request
      integer, dimension(*) :: status
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Testany(count, array_of_requests, index, flag, status, ierror)
      integer :: count, index
      integer, dimension(*) :: array_of_requests, status
      logical :: flag
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Waitany(count, array_of_requests, index, status, ierror)
      integer :: count, index
      integer, dimension(*) :: array_of_requests, status
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Testsome(incount, array_of_requests, outcount, array_of_indices, array_of_statuses, &
        ierror)
      integer :: incount, outcount
      integer, dimension(*) :: array_of_requests, array_of_indices, array_of_statuses
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Waitsome(incount, array_of_requests, outcount, array_of_indices, array_of_statuses, &
        ierror)
      integer :: incount, outcount
      integer, dimension(*) :: array_of_requests, array_of_indices, array_of_statuses
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Testall(count, array_of_requests, flag, array_of_statuses, ierror)
      integer :: count
      integer, dimension(*) :: array_of_requests, array_of_statuses
      logical :: flag
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Waitall(count, array_of_requests, array_of_statuses, ierror)
      integer :: count
      integer, dimension(*) :: array_of_requests, array_of_statuses
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Request_get_status(request, flag, status, ierror)
      integer :: request
      logical :: flag
      integer, dimension(*) :: status
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Start(request, ierror)
      integer :: request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Startall(count, array_of_requests, ierror)
      integer :: count
      integer, dimension(*) :: array_of_requests
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Cancel(request, ierror)
      integer :: request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Request_free(request, ierror)
      integer :: request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Grequest_start(query_fn, free_fn, cancel_fn, extra_state, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: extra_state
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: extra_state
      external :: query_fn, free_fn, cancel_fn
      type(*), dimension(*) :: extra_state
      integer :: request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Grequest_complete(request, ierror)
      integer :: request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Status_set_cancelled(status, flag, ierror)
      integer, dimension(*) :: status
      logical :: flag
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Status_set_elements(status, datatype, count, ierror)
      integer, dimension(*) :: status
      integer :: datatype, count
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Status_set_elements_x(status, datatype, count, ierror)
      integer, dimension(*) :: status
      integer :: datatype
      integer(8) :: count
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Test_cancelled(status, flag, ierror)
      integer, dimension(*) :: status
      logical :: flag
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Get_count(status, datatype, count, ierror)
      integer, dimension(*) :: status
      integer :: datatype, count
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Get_elements(status, datatype, count, ierror)
      integer, dimension(*) :: status
      integer :: datatype, count
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Get_elements_x(status, datatype, count, ierror)
      integer, dimension(*) :: status
      integer :: datatype
      integer(8) :: count
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Barrier(comm, ierror)
      integer :: comm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Ibarrier(comm, request, ierror)
      integer :: comm, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Barrier_init(comm, info, request, ierror)
      integer :: comm, info, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Bcast(buffer, count, datatype, root, comm, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buffer
      type(*), dimension(*) :: buffer
      integer :: count, datatype, root, comm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Ibcast(buffer, count, datatype, root, comm, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buffer
      type(*), dimension(*) :: buffer
      integer :: count, datatype, root, comm, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Bcast_init(buffer, count, datatype, root, comm, info, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buffer
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buffer
      type(*), dimension(*) :: buffer
      integer :: count, datatype, root, comm, info, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Gather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: sendcount, sendtype, recvcount, recvtype, root, comm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Igather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm, request, &
        ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: sendcount, sendtype, recvcount, recvtype, root, comm, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Gather_init(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm, info, &
        request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: sendcount, sendtype, recvcount, recvtype, root, comm, info, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Gatherv(sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype, root, comm, &
        ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: sendcount, sendtype, recvtype, root, comm
      integer, dimension(*) :: recvcounts, displs
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Igatherv(sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype, root, comm, &
        request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: sendcount, sendtype, recvtype, root, comm, request
      integer, dimension(*) :: recvcounts, displs
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Gatherv_init(sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype, root, comm, &
        info, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: sendcount, sendtype, recvtype, root, comm, info, request
      integer, dimension(*) :: recvcounts, displs
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Scatter(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: sendcount, sendtype, recvcount, recvtype, root, comm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Iscatter(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm, request, &
        ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: sendcount, sendtype, recvcount, recvtype, root, comm, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Scatter_init(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm, info, &
        request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: sendcount, sendtype, recvcount, recvtype, root, comm, info, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Scatterv(sendbuf, sendcounts, displs, sendtype, recvbuf, recvcount, recvtype, root, comm, &
        ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer, dimension(*) :: sendcounts, displs
      integer :: sendtype, recvcount, recvtype, root, comm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Iscatterv(sendbuf, sendcounts, displs, sendtype, recvbuf, recvcount, recvtype, root, comm, &
        request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer, dimension(*) :: sendcounts, displs
      integer :: sendtype, recvcount, recvtype, root, comm, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Scatterv_init(sendbuf, sendcounts, displs, sendtype, recvbuf, recvcount, recvtype, root, comm, &
        info, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer, dimension(*) :: sendcounts, displs
      integer :: sendtype, recvcount, recvtype, root, comm, info, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Allgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: sendcount, sendtype, recvcount, recvtype, comm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Iallgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, request, &
        ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: sendcount, sendtype, recvcount, recvtype, comm, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Allgather_init(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, info, request, &
        ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: sendcount, sendtype, recvcount, recvtype, comm, info, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Allgatherv(sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype, comm, &
        ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: sendcount, sendtype, recvtype, comm
      integer, dimension(*) :: recvcounts, displs
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Iallgatherv(sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype, comm, &
        request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: sendcount, sendtype, recvtype, comm, request
      integer, dimension(*) :: recvcounts, displs
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Allgatherv_init(sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype, comm, info, &
        request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: sendcount, sendtype, recvtype, comm, info, request
      integer, dimension(*) :: recvcounts, displs
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Alltoall(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: sendcount, sendtype, recvcount, recvtype, comm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Ialltoall(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, request, &
        ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: sendcount, sendtype, recvcount, recvtype, comm, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Alltoall_init(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, info, request, &
        ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: sendcount, sendtype, recvcount, recvtype, comm, info, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Alltoallv(sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls, recvtype, &
        comm, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer, dimension(*) :: sendcounts, sdispls, recvcounts, rdispls
      integer :: sendtype, recvtype, comm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Ialltoallv(sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls, recvtype, &
        comm, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer, dimension(*) :: sendcounts, sdispls, recvcounts, rdispls
      integer :: sendtype, recvtype, comm, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Alltoallv_init(sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls, recvtype, &
        comm, info, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer, dimension(*) :: sendcounts, sdispls, recvcounts, rdispls
      integer :: sendtype, recvtype, comm, info, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Alltoallw(sendbuf, sendcounts, sdispls, sendtypes, recvbuf, recvcounts, rdispls, recvtypes, &
        comm, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer, dimension(*) :: sendcounts, sdispls, sendtypes, recvcounts, rdispls, recvtypes
      integer :: comm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Ialltoallw(sendbuf, sendcounts, sdispls, sendtypes, recvbuf, recvcounts, rdispls, recvtypes, &
        comm, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer, dimension(*) :: sendcounts, sdispls, sendtypes, recvcounts, rdispls, recvtypes
      integer :: comm, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Alltoallw_init(sendbuf, sendcounts, sdispls, sendtypes, recvbuf, recvcounts, rdispls, recvtypes, &
        comm, info, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer, dimension(*) :: sendcounts, sdispls, sendtypes, recvcounts, rdispls, recvtypes
      integer :: comm, info, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_create(base, size, disp_unit, info, comm, win, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: base
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: base
      type(*), dimension(*) :: base
      integer(8) :: size
      integer :: disp_unit, info, comm, win
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_allocate(size, disp_unit, info, comm, baseptr, win, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: baseptr
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: baseptr
      integer(8) :: size
      integer :: disp_unit, info, comm, win
      type(*), dimension(*) :: baseptr
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_allocate_shared(size, disp_unit, info, comm, baseptr, win, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: baseptr
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: baseptr
      integer(8) :: size
      integer :: disp_unit, info, comm, win
      type(*), dimension(*) :: baseptr
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_create_dynamic(info, comm, win, ierror)
      integer :: info, comm, win
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_attach(win, base, size, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: base
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: base
      integer :: win
      type(*), dimension(*) :: base
      integer(8) :: size
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_detach(win, base, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: base
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: base
      integer :: win
      type(*), dimension(*) :: base
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_shared_query(win, rank, size, disp_unit, baseptr, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: baseptr
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: baseptr
      integer :: win, rank, disp_unit
      integer(8) :: size
      type(*), dimension(*) :: baseptr
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_free(win, ierror)
      integer :: win
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_get_group(win, group, ierror)
      integer :: win, group
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_set_info(win, info, ierror)
      integer :: win, info
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_get_info(win, info_used, ierror)
      integer :: win, info_used
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_set_name(win, win_name, ierror)
      integer :: win
      character(*) :: win_name
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_get_name(win, win_name, resultlen, ierror)
      integer :: win, resultlen
      character(*) :: win_name
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_set_attr(win, win_keyval, attribute_val, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: attribute_val
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: attribute_val
      integer :: win, win_keyval
      type(*), dimension(*) :: attribute_val
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_get_attr(win, win_keyval, attribute_val, flag, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: attribute_val
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: attribute_val
      integer :: win, win_keyval
      type(*), dimension(*) :: attribute_val
      logical :: flag
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_delete_attr(win, win_keyval, ierror)
      integer :: win, win_keyval
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_set_errhandler(win, errhandler, ierror)
      integer :: win, errhandler
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_get_errhandler(win, errhandler, ierror)
      integer :: win, errhandler
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_call_errhandler(win, errorcode, ierror)
      integer :: win, errorcode
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_fence(assert, win, ierror)
      integer :: assert, win
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_post(group, assert, win, ierror)
      integer :: group, assert, win
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_start(group, assert, win, ierror)
      integer :: group, assert, win
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_complete(win, ierror)
      integer :: win
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_wait(win, ierror)
      integer :: win
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_test(win, flag, ierror)
      integer :: win
      logical :: flag
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_lock(lock_type, rank, assert, win, ierror)
      integer :: lock_type, rank, assert, win
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_unlock(rank, win, ierror)
      integer :: rank, win
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_lock_all(assert, win, ierror)
      integer :: assert, win
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_unlock_all(win, ierror)
      integer :: win
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_flush(rank, win, ierror)
      integer :: rank, win
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_flush_local(rank, win, ierror)
      integer :: rank, win
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_flush_all(win, ierror)
      integer :: win
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_flush_local_all(win, ierror)
      integer :: win
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Win_sync(win, ierror)
      integer :: win
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Put(origin_addr, origin_count, origin_datatype, target_rank, target_disp, &
        target_count, target_datatype, win, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      type(*), dimension(*) :: origin_addr
      integer :: origin_count, origin_datatype, target_rank, target_count, target_datatype, win
      integer(8) :: target_disp
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Rput(origin_addr, origin_count, origin_datatype, target_rank, target_disp, &
        target_count, target_datatype, win, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      type(*), dimension(*) :: origin_addr
      integer :: origin_count, origin_datatype, target_rank, target_count, target_datatype, win, &
        request
      integer(8) :: target_disp
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Get(origin_addr, origin_count, origin_datatype, target_rank, target_disp, &
        target_count, target_datatype, win, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      type(*), dimension(*) :: origin_addr
      integer :: origin_count, origin_datatype, target_rank, target_count, target_datatype, win
      integer(8) :: target_disp
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Rget(origin_addr, origin_count, origin_datatype, target_rank, target_disp, &
        target_count, target_datatype, win, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      type(*), dimension(*) :: origin_addr
      integer :: origin_count, origin_datatype, target_rank, target_count, target_datatype, win, &
        request
      integer(8) :: target_disp
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Accumulate(origin_addr, origin_count, origin_datatype, target_rank, target_disp, &
        target_count, target_datatype, op, win, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      type(*), dimension(*) :: origin_addr
      integer :: origin_count, origin_datatype, target_rank, target_count, target_datatype, op, &
        win
      integer(8) :: target_disp
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Raccumulate(origin_addr, origin_count, origin_datatype, target_rank, target_disp, &
        target_count, target_datatype, op, win, request, &
        ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr
      type(*), dimension(*) :: origin_addr
      integer :: origin_count, origin_datatype, target_rank, target_count, target_datatype, op, &
        win, request
      integer(8) :: target_disp
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Get_accumulate(origin_addr, origin_count, origin_datatype, result_addr, result_count, &
        result_datatype, target_rank, target_disp, target_count, target_datatype, &
        op, win, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr, result_addr
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr, result_addr
      type(*), dimension(*) :: origin_addr, result_addr
      integer :: origin_count, origin_datatype, result_count, result_datatype, target_rank, &
        target_count, target_datatype, op, win
      integer(8) :: target_disp
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Rget_accumulate(origin_addr, origin_count, origin_datatype, result_addr, result_count, &
        result_datatype, target_rank, target_disp, target_count, target_datatype, &
        op, win, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr, result_addr
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr, result_addr
      type(*), dimension(*) :: origin_addr, result_addr
      integer :: origin_count, origin_datatype, result_count, result_datatype, target_rank, &
        target_count, target_datatype, op, win, request
      integer(8) :: target_disp
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Fetch_and_op(origin_addr, result_addr, datatype, target_rank, target_disp, op, win, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr, result_addr
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr, result_addr
      type(*), dimension(*) :: origin_addr, result_addr
      integer :: datatype, target_rank, op, win
      integer(8) :: target_disp
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Compare_and_swap(origin_addr, compare_addr, result_addr, datatype, target_rank, target_disp, win, &
        ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr, compare_addr, result_addr
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: origin_addr, compare_addr, result_addr
      type(*), dimension(*) :: origin_addr, compare_addr, result_addr
      integer :: datatype, target_rank, win
      integer(8) :: target_disp
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Reduce(sendbuf, recvbuf, count, datatype, op, root, comm, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: count, datatype, op, root, comm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Ireduce(sendbuf, recvbuf, count, datatype, op, root, comm, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: count, datatype, op, root, comm, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Reduce_init(sendbuf, recvbuf, count, datatype, op, root, comm, info, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: count, datatype, op, root, comm, info, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: count, datatype, op, comm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Iallreduce(sendbuf, recvbuf, count, datatype, op, comm, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: count, datatype, op, comm, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Allreduce_init(sendbuf, recvbuf, count, datatype, op, comm, info, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: count, datatype, op, comm, info, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Reduce_scatter(sendbuf, recvbuf, recvcounts, datatype, op, comm, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer, dimension(*) :: recvcounts
      integer :: datatype, op, comm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Ireduce_scatter(sendbuf, recvbuf, recvcounts, datatype, op, comm, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer, dimension(*) :: recvcounts
      integer :: datatype, op, comm, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Reduce_scatter_init(sendbuf, recvbuf, recvcounts, datatype, op, comm, info, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer, dimension(*) :: recvcounts
      integer :: datatype, op, comm, info, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Reduce_scatter_block(sendbuf, recvbuf, recvcount, datatype, op, comm, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: recvcount, datatype, op, comm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Ireduce_scatter_block(sendbuf, recvbuf, recvcount, datatype, op, comm, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: recvcount, datatype, op, comm, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Reduce_scatter_block_init(sendbuf, recvbuf, recvcount, datatype, op, comm, info, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: recvcount, datatype, op, comm, info, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Scan(sendbuf, recvbuf, count, datatype, op, comm, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: count, datatype, op, comm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Iscan(sendbuf, recvbuf, count, datatype, op, comm, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: count, datatype, op, comm, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Scan_init(sendbuf, recvbuf, count, datatype, op, comm, info, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: count, datatype, op, comm, info, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Exscan(sendbuf, recvbuf, count, datatype, op, comm, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: count, datatype, op, comm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Iexscan(sendbuf, recvbuf, count, datatype, op, comm, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: count, datatype, op, comm, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Exscan_init(sendbuf, recvbuf, count, datatype, op, comm, info, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: count, datatype, op, comm, info, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Op_create(user_fn, commute, op, ierror)
      external :: user_fn
      logical :: commute
      integer :: op
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Op_free(op, ierror)
      integer :: op
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Op_commutative(op, commute, ierror)
      integer :: op
      logical :: commute
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Reduce_local(inbuf, inoutbuf, count, datatype, op, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: inbuf, inoutbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: inbuf, inoutbuf
      type(*), dimension(*) :: inbuf, inoutbuf
      integer :: count, datatype, op
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Neighbor_allgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: sendcount, sendtype, recvcount, recvtype, comm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Ineighbor_allgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, request, &
        ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: sendcount, sendtype, recvcount, recvtype, comm, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Neighbor_allgather_init(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, info, request, &
        ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: sendcount, sendtype, recvcount, recvtype, comm, info, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Neighbor_allgatherv(sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype, comm, &
        ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: sendcount, sendtype, recvtype, comm
      integer, dimension(*) :: recvcounts, displs
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Ineighbor_allgatherv(sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype, comm, &
        request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: sendcount, sendtype, recvtype, comm, request
      integer, dimension(*) :: recvcounts, displs
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Neighbor_allgatherv_init(sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype, comm, info, &
        request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: sendcount, sendtype, recvtype, comm, info, request
      integer, dimension(*) :: recvcounts, displs
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Neighbor_alltoall(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: sendcount, sendtype, recvcount, recvtype, comm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Ineighbor_alltoall(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, request, &
        ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: sendcount, sendtype, recvcount, recvtype, comm, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Neighbor_alltoall_init(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, info, request, &
        ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer :: sendcount, sendtype, recvcount, recvtype, comm, info, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Neighbor_alltoallv(sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls, recvtype, &
        comm, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer, dimension(*) :: sendcounts, sdispls, recvcounts, rdispls
      integer :: sendtype, recvtype, comm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Ineighbor_alltoallv(sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls, recvtype, &
        comm, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer, dimension(*) :: sendcounts, sdispls, recvcounts, rdispls
      integer :: sendtype, recvtype, comm, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Neighbor_alltoallv_init(sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls, recvtype, &
        comm, info, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer, dimension(*) :: sendcounts, sdispls, recvcounts, rdispls
      integer :: sendtype, recvtype, comm, info, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Neighbor_alltoallw(sendbuf, sendcounts, sdispls, sendtypes, recvbuf, recvcounts, rdispls, recvtypes, &
        comm, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer, dimension(*) :: sendcounts, sendtypes, recvcounts, recvtypes
      integer(8), dimension(*) :: sdispls, rdispls
      integer :: comm
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Ineighbor_alltoallw(sendbuf, sendcounts, sdispls, sendtypes, recvbuf, recvcounts, rdispls, recvtypes, &
        comm, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer, dimension(*) :: sendcounts, sendtypes, recvcounts, recvtypes
      integer(8), dimension(*) :: sdispls, rdispls
      integer :: comm, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Neighbor_alltoallw_init(sendbuf, sendcounts, sdispls, sendtypes, recvbuf, recvcounts, rdispls, recvtypes, &
        comm, info, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: sendbuf, recvbuf
      type(*), dimension(*) :: sendbuf, recvbuf
      integer, dimension(*) :: sendcounts, sendtypes, recvcounts, recvtypes
      integer(8), dimension(*) :: sdispls, rdispls
      integer :: comm, info, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Address(location, address, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: location
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: location
      type(*), dimension(*) :: location
      integer :: address
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_hvector(count, blocklength, stride, oldtype, newtype, ierror)
      integer :: count, blocklength, stride, oldtype, newtype
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_hindexed(count, array_of_blocklengths, array_of_displacements, oldtype, newtype, ierror)
      integer :: count, oldtype, newtype
      integer, dimension(*) :: array_of_blocklengths, array_of_displacements
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_struct(count, array_of_blocklengths, array_of_displacements, array_of_types, newtype, &
        ierror)
      integer :: count, newtype
      integer, dimension(*) :: array_of_blocklengths, array_of_displacements, array_of_types
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_extent(datatype, extent, ierror)
      integer :: datatype, extent
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_lb(datatype, displacement, ierror)
      integer :: datatype, displacement
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Type_ub(datatype, displacement, ierror)
      integer :: datatype, displacement
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Errhandler_create(comm_errhandler_fn, errhandler, ierror)
      external :: comm_errhandler_fn
      integer :: errhandler
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Errhandler_set(comm, errhandler, ierror)
      integer :: comm, errhandler
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Errhandler_get(comm, errhandler, ierror)
      integer :: comm, errhandler
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Keyval_create(copy_fn, delete_fn, keyval, extra_state, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: extra_state
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: extra_state
      external :: copy_fn, delete_fn
      integer :: keyval
      type(*), dimension(*) :: extra_state
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Keyval_free(keyval, ierror)
      integer :: keyval
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Attr_put(comm, keyval, attribute_val, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: attribute_val
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: attribute_val
      integer :: comm, keyval
      type(*), dimension(*) :: attribute_val
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Attr_get(comm, keyval, attribute_val, flag, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: attribute_val
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: attribute_val
      integer :: comm, keyval
      type(*), dimension(*) :: attribute_val
      logical :: flag
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Attr_delete(comm, keyval, ierror)
      integer :: comm, keyval
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_read(fh, buf, count, datatype, status, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      integer :: fh, count, datatype
      type(*), dimension(*) :: buf, status
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_read_all(fh, buf, count, datatype, status, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      integer :: fh, count, datatype
      type(*), dimension(*) :: buf, status
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_read_shared(fh, buf, count, datatype, status, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      integer :: fh, count, datatype
      type(*), dimension(*) :: buf, status
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_read_ordered(fh, buf, count, datatype, status, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      integer :: fh, count, datatype
      type(*), dimension(*) :: buf, status
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_write(fh, buf, count, datatype, status, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      integer :: fh, count, datatype
      type(*), dimension(*) :: buf, status
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_write_all(fh, buf, count, datatype, status, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      integer :: fh, count, datatype
      type(*), dimension(*) :: buf, status
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_write_shared(fh, buf, count, datatype, status, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      integer :: fh, count, datatype
      type(*), dimension(*) :: buf, status
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_write_ordered(fh, buf, count, datatype, status, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      integer :: fh, count, datatype
      type(*), dimension(*) :: buf, status
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_read_at(fh, offset, buf, count, datatype, status, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      integer :: fh, count, datatype
      integer(8) :: offset
      type(*), dimension(*) :: buf, status
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_read_at_all(fh, offset, buf, count, datatype, status, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      integer :: fh, count, datatype
      integer(8) :: offset
      type(*), dimension(*) :: buf, status
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_write_at(fh, offset, buf, count, datatype, status, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      integer :: fh, count, datatype
      integer(8) :: offset
      type(*), dimension(*) :: buf, status
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_write_at_all(fh, offset, buf, count, datatype, status, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      integer :: fh, count, datatype
      integer(8) :: offset
      type(*), dimension(*) :: buf, status
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_iread(fh, buf, count, datatype, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf, request
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf, request
      integer :: fh, count, datatype
      type(*), dimension(*) :: buf, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_iread_all(fh, buf, count, datatype, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf, request
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf, request
      integer :: fh, count, datatype
      type(*), dimension(*) :: buf, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_iread_shared(fh, buf, count, datatype, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf, request
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf, request
      integer :: fh, count, datatype
      type(*), dimension(*) :: buf, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_iwrite(fh, buf, count, datatype, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf, request
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf, request
      integer :: fh, count, datatype
      type(*), dimension(*) :: buf, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_iwrite_all(fh, buf, count, datatype, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf, request
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf, request
      integer :: fh, count, datatype
      type(*), dimension(*) :: buf, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_iwrite_shared(fh, buf, count, datatype, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf, request
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf, request
      integer :: fh, count, datatype
      type(*), dimension(*) :: buf, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_iread_at(fh, offset, buf, count, datatype, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf, request
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf, request
      integer :: fh, count, datatype
      integer(8) :: offset
      type(*), dimension(*) :: buf, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_iread_at_all(fh, offset, buf, count, datatype, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf, request
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf, request
      integer :: fh, count, datatype
      integer(8) :: offset
      type(*), dimension(*) :: buf, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_iwrite_at(fh, offset, buf, count, datatype, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf, request
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf, request
      integer :: fh, count, datatype
      integer(8) :: offset
      type(*), dimension(*) :: buf, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_iwrite_at_all(fh, offset, buf, count, datatype, request, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf, request
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf, request
      integer :: fh, count, datatype
      integer(8) :: offset
      type(*), dimension(*) :: buf, request
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_read_all_begin(fh, buf, count, datatype, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf
      integer :: fh, count, datatype
      type(*), dimension(*) :: buf
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_read_ordered_begin(fh, buf, count, datatype, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf
      integer :: fh, count, datatype
      type(*), dimension(*) :: buf
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_write_all_begin(fh, buf, count, datatype, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf
      integer :: fh, count, datatype
      type(*), dimension(*) :: buf
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_write_ordered_begin(fh, buf, count, datatype, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf
      integer :: fh, count, datatype
      type(*), dimension(*) :: buf
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_read_at_all_begin(fh, offset, buf, count, datatype, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf
      integer :: fh, count, datatype
      integer(8) :: offset
      type(*), dimension(*) :: buf
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_write_at_all_begin(fh, offset, buf, count, datatype, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf
      integer :: fh, count, datatype
      integer(8) :: offset
      type(*), dimension(*) :: buf
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_get_type_extent(fh, datatype, extent, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: extent
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: extent
      integer :: fh, datatype
      type(*), dimension(*) :: extent
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_Register_datarep(datarep, read_conversion_fn, write_conversion_fn, dtype_file_extent_fn, &
        extra_state, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: extra_state
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: extra_state
      character(*) :: datarep
      external :: read_conversion_fn, write_conversion_fn, dtype_file_extent_fn
      type(*), dimension(*) :: extra_state
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_read_all_end(fh, buf, status, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      integer :: fh
      type(*), dimension(*) :: buf, status
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_read_at_all_end(fh, buf, status, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      integer :: fh
      type(*), dimension(*) :: buf, status
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_read_ordered_end(fh, buf, status, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      integer :: fh
      type(*), dimension(*) :: buf, status
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_write_all_end(fh, buf, status, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      integer :: fh
      type(*), dimension(*) :: buf, status
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_write_at_all_end(fh, buf, status, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      integer :: fh
      type(*), dimension(*) :: buf, status
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_write_ordered_end(fh, buf, status, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: buf, status
      integer :: fh
      type(*), dimension(*) :: buf, status
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_open(comm, filename, amode, info, fh, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: fh
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: fh
      integer :: comm, amode, info
      character(*) :: filename
      type(*), dimension(*) :: fh
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_close(fh, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: fh
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: fh
      type(*), dimension(*) :: fh
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_delete(filename, info, ierror)
      character(*) :: filename
      integer :: info
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_sync(fh, ierror)
      integer :: fh
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_set_size(fh, size, ierror)
      integer :: fh
      integer(8) :: size
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_preallocate(fh, size, ierror)
      integer :: fh
      integer(8) :: size
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_get_size(fh, size, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: size
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: size
      integer :: fh
      type(*), dimension(*) :: size
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_get_position(fh, offset, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: offset
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: offset
      integer :: fh
      type(*), dimension(*) :: offset
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_get_position_shared(fh, offset, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: offset
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: offset
      integer :: fh
      type(*), dimension(*) :: offset
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_seek(fh, offset, whence, ierror)
      integer :: fh, whence
      integer(8) :: offset
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_seek_shared(fh, offset, whence, ierror)
      integer :: fh, whence
      integer(8) :: offset
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_get_byte_offset(fh, offset, disp, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: disp
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: disp
      integer :: fh
      integer(8) :: offset
      type(*), dimension(*) :: disp
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_get_group(fh, group, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: group
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: group
      integer :: fh
      type(*), dimension(*) :: group
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_get_amode(fh, amode, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: amode
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: amode
      integer :: fh
      type(*), dimension(*) :: amode
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_set_info(fh, info, ierror)
      integer :: fh, info
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_get_info(fh, info_used, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: info_used
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: info_used
      integer :: fh
      type(*), dimension(*) :: info_used
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_set_atomicity(fh, flag, ierror)
      integer :: fh
      logical :: flag
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_get_atomicity(fh, flag, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: flag
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: flag
      integer :: fh
      type(*), dimension(*) :: flag
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_set_view(fh, disp, etype, filetype, datarep, info, ierror)
      integer :: fh, etype, filetype, info
      integer(8) :: disp
      character(*) :: datarep
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_get_view(fh, disp, etype, filetype, datarep, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: disp, etype, filetype
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: disp, etype, filetype
      integer :: fh
      type(*), dimension(*) :: disp, etype, filetype
      character(*) :: datarep
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_create_errhandler(file_errhandler_fn, errhandler, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: errhandler
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: errhandler
      external :: file_errhandler_fn
      type(*), dimension(*) :: errhandler
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_set_errhandler(file, errhandler, ierror)
      integer :: file, errhandler
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_get_errhandler(file, errhandler, ierror)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: errhandler
      !DEC$ ATTRIBUTES NO_ARG_CHECK :: errhandler
      integer :: file
      type(*), dimension(*) :: errhandler
      integer, intent(out) :: ierror
    end subroutine
    subroutine MPI_File_call_errhandler(fh, errorcode, ierror)
      integer :: fh, errorcode
      integer, intent(out) :: ierror
    end subroutine
  end interface

  procedure(MPI_Init) :: PMPI_Init
  procedure(MPI_Init_thread) :: PMPI_Init_thread
  procedure(MPI_Finalize) :: PMPI_Finalize
  procedure(MPI_Abort) :: PMPI_Abort
  procedure(MPI_Initialized) :: PMPI_Initialized
  procedure(MPI_Finalized) :: PMPI_Finalized
  procedure(MPI_Query_thread) :: PMPI_Query_thread
  procedure(MPI_Is_thread_main) :: PMPI_Is_thread_main
  procedure(MPI_Get_version) :: PMPI_Get_version
  procedure(MPI_Get_library_version) :: PMPI_Get_library_version
  procedure(MPI_Get_processor_name) :: PMPI_Get_processor_name
  procedure(MPI_Alloc_mem) :: PMPI_Alloc_mem
  procedure(MPI_Free_mem) :: PMPI_Free_mem
  procedure(MPI_Comm_create_errhandler) :: PMPI_Comm_create_errhandler
  procedure(MPI_Win_create_errhandler) :: PMPI_Win_create_errhandler
  procedure(MPI_Comm_set_errhandler) :: PMPI_Comm_set_errhandler
  procedure(MPI_Comm_get_errhandler) :: PMPI_Comm_get_errhandler
  procedure(MPI_Comm_call_errhandler) :: PMPI_Comm_call_errhandler
  procedure(MPI_Errhandler_free) :: PMPI_Errhandler_free
  procedure(MPI_Error_class) :: PMPI_Error_class
  procedure(MPI_Error_string) :: PMPI_Error_string
  procedure(MPI_Add_error_class) :: PMPI_Add_error_class
  procedure(MPI_Add_error_code) :: PMPI_Add_error_code
  procedure(MPI_Add_error_string) :: PMPI_Add_error_string
  procedure(MPI_Info_create) :: PMPI_Info_create
  procedure(MPI_Info_create_env) :: PMPI_Info_create_env
  procedure(MPI_Info_dup) :: PMPI_Info_dup
  procedure(MPI_Info_free) :: PMPI_Info_free
  procedure(MPI_Info_set) :: PMPI_Info_set
  procedure(MPI_Info_delete) :: PMPI_Info_delete
  procedure(MPI_Info_get) :: PMPI_Info_get
  procedure(MPI_Info_get_string) :: PMPI_Info_get_string
  procedure(MPI_Info_get_valuelen) :: PMPI_Info_get_valuelen
  procedure(MPI_Info_get_nkeys) :: PMPI_Info_get_nkeys
  procedure(MPI_Info_get_nthkey) :: PMPI_Info_get_nthkey
  procedure(MPI_Comm_create_keyval) :: PMPI_Comm_create_keyval
  procedure(MPI_Comm_free_keyval) :: PMPI_Comm_free_keyval
  procedure(MPI_Comm_set_attr) :: PMPI_Comm_set_attr
  procedure(MPI_Comm_get_attr) :: PMPI_Comm_get_attr
  procedure(MPI_Comm_delete_attr) :: PMPI_Comm_delete_attr
  procedure(MPI_Type_create_keyval) :: PMPI_Type_create_keyval
  procedure(MPI_Type_free_keyval) :: PMPI_Type_free_keyval
  procedure(MPI_Type_set_attr) :: PMPI_Type_set_attr
  procedure(MPI_Type_get_attr) :: PMPI_Type_get_attr
  procedure(MPI_Type_delete_attr) :: PMPI_Type_delete_attr
  procedure(MPI_Win_create_keyval) :: PMPI_Win_create_keyval
  procedure(MPI_Win_free_keyval) :: PMPI_Win_free_keyval
  procedure(MPI_Comm_group) :: PMPI_Comm_group
  procedure(MPI_Comm_remote_group) :: PMPI_Comm_remote_group
  procedure(MPI_Group_size) :: PMPI_Group_size
  procedure(MPI_Group_rank) :: PMPI_Group_rank
  procedure(MPI_Group_translate_ranks) :: PMPI_Group_translate_ranks
  procedure(MPI_Group_compare) :: PMPI_Group_compare
  procedure(MPI_Group_union) :: PMPI_Group_union
  procedure(MPI_Group_intersection) :: PMPI_Group_intersection
  procedure(MPI_Group_difference) :: PMPI_Group_difference
  procedure(MPI_Group_incl) :: PMPI_Group_incl
  procedure(MPI_Group_excl) :: PMPI_Group_excl
  procedure(MPI_Group_range_incl) :: PMPI_Group_range_incl
  procedure(MPI_Group_range_excl) :: PMPI_Group_range_excl
  procedure(MPI_Group_free) :: PMPI_Group_free
  procedure(MPI_Comm_rank) :: PMPI_Comm_rank
  procedure(MPI_Comm_size) :: PMPI_Comm_size
  procedure(MPI_Comm_dup) :: PMPI_Comm_dup
  procedure(MPI_Comm_dup_with_info) :: PMPI_Comm_dup_with_info
  procedure(MPI_Comm_idup) :: PMPI_Comm_idup
  procedure(MPI_Comm_idup_with_info) :: PMPI_Comm_idup_with_info
  procedure(MPI_Comm_create) :: PMPI_Comm_create
  procedure(MPI_Comm_create_group) :: PMPI_Comm_create_group
  procedure(MPI_Comm_split_type) :: PMPI_Comm_split_type
  procedure(MPI_Comm_set_info) :: PMPI_Comm_set_info
  procedure(MPI_Comm_get_info) :: PMPI_Comm_get_info
  procedure(MPI_Comm_split) :: PMPI_Comm_split
  procedure(MPI_Comm_free) :: PMPI_Comm_free
  procedure(MPI_Comm_compare) :: PMPI_Comm_compare
  procedure(MPI_Comm_set_name) :: PMPI_Comm_set_name
  procedure(MPI_Comm_get_name) :: PMPI_Comm_get_name
  procedure(MPI_Comm_test_inter) :: PMPI_Comm_test_inter
  procedure(MPI_Comm_remote_size) :: PMPI_Comm_remote_size
  procedure(MPI_Intercomm_create) :: PMPI_Intercomm_create
  procedure(MPI_Intercomm_merge) :: PMPI_Intercomm_merge
  procedure(MPI_Topo_test) :: PMPI_Topo_test
  procedure(MPI_Dims_create) :: PMPI_Dims_create
  procedure(MPI_Cart_create) :: PMPI_Cart_create
  procedure(MPI_Cart_map) :: PMPI_Cart_map
  procedure(MPI_Cart_sub) :: PMPI_Cart_sub
  procedure(MPI_Cartdim_get) :: PMPI_Cartdim_get
  procedure(MPI_Cart_get) :: PMPI_Cart_get
  procedure(MPI_Cart_coords) :: PMPI_Cart_coords
  procedure(MPI_Cart_rank) :: PMPI_Cart_rank
  procedure(MPI_Cart_shift) :: PMPI_Cart_shift
  procedure(MPI_Graph_create) :: PMPI_Graph_create
  procedure(MPI_Graph_map) :: PMPI_Graph_map
  procedure(MPI_Graphdims_get) :: PMPI_Graphdims_get
  procedure(MPI_Graph_get) :: PMPI_Graph_get
  procedure(MPI_Graph_neighbors_count) :: PMPI_Graph_neighbors_count
  procedure(MPI_Graph_neighbors) :: PMPI_Graph_neighbors
  procedure(MPI_Dist_graph_create_adjacent) :: PMPI_Dist_graph_create_adjacent
  procedure(MPI_Dist_graph_create) :: PMPI_Dist_graph_create
  procedure(MPI_Dist_graph_neighbors_count) :: PMPI_Dist_graph_neighbors_count
  procedure(MPI_Dist_graph_neighbors) :: PMPI_Dist_graph_neighbors
  procedure(MPI_Open_port) :: PMPI_Open_port
  procedure(MPI_Close_port) :: PMPI_Close_port
  procedure(MPI_Comm_accept) :: PMPI_Comm_accept
  procedure(MPI_Comm_connect) :: PMPI_Comm_connect
  procedure(MPI_Comm_join) :: PMPI_Comm_join
  procedure(MPI_Comm_disconnect) :: PMPI_Comm_disconnect
  procedure(MPI_Publish_name) :: PMPI_Publish_name
  procedure(MPI_Lookup_name) :: PMPI_Lookup_name
  procedure(MPI_Unpublish_name) :: PMPI_Unpublish_name
  procedure(MPI_Comm_spawn) :: PMPI_Comm_spawn
  procedure(MPI_Comm_spawn_multiple) :: PMPI_Comm_spawn_multiple
  procedure(MPI_Comm_get_parent) :: PMPI_Comm_get_parent
  procedure(MPI_Type_contiguous) :: PMPI_Type_contiguous
  procedure(MPI_Type_vector) :: PMPI_Type_vector
  procedure(MPI_Type_create_hvector) :: PMPI_Type_create_hvector
  procedure(MPI_Type_indexed) :: PMPI_Type_indexed
  procedure(MPI_Type_create_hindexed) :: PMPI_Type_create_hindexed
  procedure(MPI_Type_create_indexed_block) :: PMPI_Type_create_indexed_block
  procedure(MPI_Type_create_hindexed_block) :: PMPI_Type_create_hindexed_block
  procedure(MPI_Type_create_struct) :: PMPI_Type_create_struct
  procedure(MPI_Type_create_subarray) :: PMPI_Type_create_subarray
  procedure(MPI_Type_create_darray) :: PMPI_Type_create_darray
  procedure(MPI_Type_create_resized) :: PMPI_Type_create_resized
  procedure(MPI_Type_dup) :: PMPI_Type_dup
  procedure(MPI_Type_create_f90_integer) :: PMPI_Type_create_f90_integer
  procedure(MPI_Type_create_f90_real) :: PMPI_Type_create_f90_real
  procedure(MPI_Type_create_f90_complex) :: PMPI_Type_create_f90_complex
  procedure(MPI_Type_match_size) :: PMPI_Type_match_size
  procedure(MPI_Type_commit) :: PMPI_Type_commit
  procedure(MPI_Type_free) :: PMPI_Type_free
  procedure(MPI_Type_size) :: PMPI_Type_size
  procedure(MPI_Type_size_x) :: PMPI_Type_size_x
  procedure(MPI_Type_get_extent) :: PMPI_Type_get_extent
  procedure(MPI_Type_get_extent_x) :: PMPI_Type_get_extent_x
  procedure(MPI_Type_get_true_extent) :: PMPI_Type_get_true_extent
  procedure(MPI_Type_get_true_extent_x) :: PMPI_Type_get_true_extent_x
  procedure(MPI_Type_get_envelope) :: PMPI_Type_get_envelope
  procedure(MPI_Type_get_contents) :: PMPI_Type_get_contents
  procedure(MPI_Type_set_name) :: PMPI_Type_set_name
  procedure(MPI_Type_get_name) :: PMPI_Type_get_name
  procedure(MPI_Get_address) :: PMPI_Get_address
  procedure(MPI_Pack) :: PMPI_Pack
  procedure(MPI_Unpack) :: PMPI_Unpack
  procedure(MPI_Pack_size) :: PMPI_Pack_size
  procedure(MPI_Pack_external) :: PMPI_Pack_external
  procedure(MPI_Unpack_external) :: PMPI_Unpack_external
  procedure(MPI_Pack_external_size) :: PMPI_Pack_external_size
  procedure(MPI_Send) :: PMPI_Send
  procedure(MPI_Isend) :: PMPI_Isend
  procedure(MPI_Recv) :: PMPI_Recv
  procedure(MPI_Irecv) :: PMPI_Irecv
  procedure(MPI_Sendrecv) :: PMPI_Sendrecv
  procedure(MPI_Sendrecv_replace) :: PMPI_Sendrecv_replace
  procedure(MPI_Recv_init) :: PMPI_Recv_init
  procedure(MPI_Buffer_attach) :: PMPI_Buffer_attach
  procedure(MPI_Buffer_detach) :: PMPI_Buffer_detach
  procedure(MPI_Probe) :: PMPI_Probe
  procedure(MPI_Iprobe) :: PMPI_Iprobe
  procedure(MPI_Mprobe) :: PMPI_Mprobe
  procedure(MPI_Improbe) :: PMPI_Improbe
  procedure(MPI_Mrecv) :: PMPI_Mrecv
  procedure(MPI_Imrecv) :: PMPI_Imrecv
  procedure(MPI_Ssend) :: PMPI_Ssend
  procedure(MPI_Rsend) :: PMPI_Rsend
  procedure(MPI_Bsend) :: PMPI_Bsend
  procedure(MPI_Issend) :: PMPI_Issend
  procedure(MPI_Irsend) :: PMPI_Irsend
  procedure(MPI_Ibsend) :: PMPI_Ibsend
  procedure(MPI_Send_init) :: PMPI_Send_init
  procedure(MPI_Ssend_init) :: PMPI_Ssend_init
  procedure(MPI_Rsend_init) :: PMPI_Rsend_init
  procedure(MPI_Bsend_init) :: PMPI_Bsend_init
  procedure(MPI_Test) :: PMPI_Test
  procedure(MPI_Wait) :: PMPI_Wait
  procedure(MPI_Testany) :: PMPI_Testany
  procedure(MPI_Waitany) :: PMPI_Waitany
  procedure(MPI_Testsome) :: PMPI_Testsome
  procedure(MPI_Waitsome) :: PMPI_Waitsome
  procedure(MPI_Testall) :: PMPI_Testall
  procedure(MPI_Waitall) :: PMPI_Waitall
  procedure(MPI_Request_get_status) :: PMPI_Request_get_status
  procedure(MPI_Start) :: PMPI_Start
  procedure(MPI_Startall) :: PMPI_Startall
  procedure(MPI_Cancel) :: PMPI_Cancel
  procedure(MPI_Request_free) :: PMPI_Request_free
  procedure(MPI_Grequest_start) :: PMPI_Grequest_start
  procedure(MPI_Grequest_complete) :: PMPI_Grequest_complete
  procedure(MPI_Status_set_cancelled) :: PMPI_Status_set_cancelled
  procedure(MPI_Status_set_elements) :: PMPI_Status_set_elements
  procedure(MPI_Status_set_elements_x) :: PMPI_Status_set_elements_x
  procedure(MPI_Test_cancelled) :: PMPI_Test_cancelled
  procedure(MPI_Get_count) :: PMPI_Get_count
  procedure(MPI_Get_elements) :: PMPI_Get_elements
  procedure(MPI_Get_elements_x) :: PMPI_Get_elements_x
  procedure(MPI_Barrier) :: PMPI_Barrier
  procedure(MPI_Ibarrier) :: PMPI_Ibarrier
  procedure(MPI_Barrier_init) :: PMPI_Barrier_init
  procedure(MPI_Bcast) :: PMPI_Bcast
  procedure(MPI_Ibcast) :: PMPI_Ibcast
  procedure(MPI_Bcast_init) :: PMPI_Bcast_init
  procedure(MPI_Gather) :: PMPI_Gather
  procedure(MPI_Igather) :: PMPI_Igather
  procedure(MPI_Gather_init) :: PMPI_Gather_init
  procedure(MPI_Gatherv) :: PMPI_Gatherv
  procedure(MPI_Igatherv) :: PMPI_Igatherv
  procedure(MPI_Gatherv_init) :: PMPI_Gatherv_init
  procedure(MPI_Scatter) :: PMPI_Scatter
  procedure(MPI_Iscatter) :: PMPI_Iscatter
  procedure(MPI_Scatter_init) :: PMPI_Scatter_init
  procedure(MPI_Scatterv) :: PMPI_Scatterv
  procedure(MPI_Iscatterv) :: PMPI_Iscatterv
  procedure(MPI_Scatterv_init) :: PMPI_Scatterv_init
  procedure(MPI_Allgather) :: PMPI_Allgather
  procedure(MPI_Iallgather) :: PMPI_Iallgather
  procedure(MPI_Allgather_init) :: PMPI_Allgather_init
  procedure(MPI_Allgatherv) :: PMPI_Allgatherv
  procedure(MPI_Iallgatherv) :: PMPI_Iallgatherv
  procedure(MPI_Allgatherv_init) :: PMPI_Allgatherv_init
  procedure(MPI_Alltoall) :: PMPI_Alltoall
  procedure(MPI_Ialltoall) :: PMPI_Ialltoall
  procedure(MPI_Alltoall_init) :: PMPI_Alltoall_init
  procedure(MPI_Alltoallv) :: PMPI_Alltoallv
  procedure(MPI_Ialltoallv) :: PMPI_Ialltoallv
  procedure(MPI_Alltoallv_init) :: PMPI_Alltoallv_init
  procedure(MPI_Alltoallw) :: PMPI_Alltoallw
  procedure(MPI_Ialltoallw) :: PMPI_Ialltoallw
  procedure(MPI_Alltoallw_init) :: PMPI_Alltoallw_init
  procedure(MPI_Win_create) :: PMPI_Win_create
  procedure(MPI_Win_allocate) :: PMPI_Win_allocate
  procedure(MPI_Win_allocate_shared) :: PMPI_Win_allocate_shared
  procedure(MPI_Win_create_dynamic) :: PMPI_Win_create_dynamic
  procedure(MPI_Win_attach) :: PMPI_Win_attach
  procedure(MPI_Win_detach) :: PMPI_Win_detach
  procedure(MPI_Win_shared_query) :: PMPI_Win_shared_query
  procedure(MPI_Win_free) :: PMPI_Win_free
  procedure(MPI_Win_get_group) :: PMPI_Win_get_group
  procedure(MPI_Win_set_info) :: PMPI_Win_set_info
  procedure(MPI_Win_get_info) :: PMPI_Win_get_info
  procedure(MPI_Win_set_name) :: PMPI_Win_set_name
  procedure(MPI_Win_get_name) :: PMPI_Win_get_name
  procedure(MPI_Win_set_attr) :: PMPI_Win_set_attr
  procedure(MPI_Win_get_attr) :: PMPI_Win_get_attr
  procedure(MPI_Win_delete_attr) :: PMPI_Win_delete_attr
  procedure(MPI_Win_set_errhandler) :: PMPI_Win_set_errhandler
  procedure(MPI_Win_get_errhandler) :: PMPI_Win_get_errhandler
  procedure(MPI_Win_call_errhandler) :: PMPI_Win_call_errhandler
  procedure(MPI_Win_fence) :: PMPI_Win_fence
  procedure(MPI_Win_post) :: PMPI_Win_post
  procedure(MPI_Win_start) :: PMPI_Win_start
  procedure(MPI_Win_complete) :: PMPI_Win_complete
  procedure(MPI_Win_wait) :: PMPI_Win_wait
  procedure(MPI_Win_test) :: PMPI_Win_test
  procedure(MPI_Win_lock) :: PMPI_Win_lock
  procedure(MPI_Win_unlock) :: PMPI_Win_unlock
  procedure(MPI_Win_lock_all) :: PMPI_Win_lock_all
  procedure(MPI_Win_unlock_all) :: PMPI_Win_unlock_all
  procedure(MPI_Win_flush) :: PMPI_Win_flush
  procedure(MPI_Win_flush_local) :: PMPI_Win_flush_local
  procedure(MPI_Win_flush_all) :: PMPI_Win_flush_all
  procedure(MPI_Win_flush_local_all) :: PMPI_Win_flush_local_all
  procedure(MPI_Win_sync) :: PMPI_Win_sync
  procedure(MPI_Put) :: PMPI_Put
  procedure(MPI_Rput) :: PMPI_Rput
  procedure(MPI_Get) :: PMPI_Get
  procedure(MPI_Rget) :: PMPI_Rget
  procedure(MPI_Accumulate) :: PMPI_Accumulate
  procedure(MPI_Raccumulate) :: PMPI_Raccumulate
  procedure(MPI_Get_accumulate) :: PMPI_Get_accumulate
  procedure(MPI_Rget_accumulate) :: PMPI_Rget_accumulate
  procedure(MPI_Fetch_and_op) :: PMPI_Fetch_and_op
  procedure(MPI_Compare_and_swap) :: PMPI_Compare_and_swap
  procedure(MPI_Reduce) :: PMPI_Reduce
  procedure(MPI_Ireduce) :: PMPI_Ireduce
  procedure(MPI_Reduce_init) :: PMPI_Reduce_init
  procedure(MPI_Allreduce) :: PMPI_Allreduce
  procedure(MPI_Iallreduce) :: PMPI_Iallreduce
  procedure(MPI_Allreduce_init) :: PMPI_Allreduce_init
  procedure(MPI_Reduce_scatter) :: PMPI_Reduce_scatter
  procedure(MPI_Ireduce_scatter) :: PMPI_Ireduce_scatter
  procedure(MPI_Reduce_scatter_init) :: PMPI_Reduce_scatter_init
  procedure(MPI_Reduce_scatter_block) :: PMPI_Reduce_scatter_block
  procedure(MPI_Ireduce_scatter_block) :: PMPI_Ireduce_scatter_block
  procedure(MPI_Reduce_scatter_block_init) :: PMPI_Reduce_scatter_block_init
  procedure(MPI_Scan) :: PMPI_Scan
  procedure(MPI_Iscan) :: PMPI_Iscan
  procedure(MPI_Scan_init) :: PMPI_Scan_init
  procedure(MPI_Exscan) :: PMPI_Exscan
  procedure(MPI_Iexscan) :: PMPI_Iexscan
  procedure(MPI_Exscan_init) :: PMPI_Exscan_init
  procedure(MPI_Op_create) :: PMPI_Op_create
  procedure(MPI_Op_free) :: PMPI_Op_free
  procedure(MPI_Op_commutative) :: PMPI_Op_commutative
  procedure(MPI_Reduce_local) :: PMPI_Reduce_local
  procedure(MPI_Neighbor_allgather) :: PMPI_Neighbor_allgather
  procedure(MPI_Ineighbor_allgather) :: PMPI_Ineighbor_allgather
  procedure(MPI_Neighbor_allgather_init) :: PMPI_Neighbor_allgather_init
  procedure(MPI_Neighbor_allgatherv) :: PMPI_Neighbor_allgatherv
  procedure(MPI_Ineighbor_allgatherv) :: PMPI_Ineighbor_allgatherv
  procedure(MPI_Neighbor_allgatherv_init) :: PMPI_Neighbor_allgatherv_init
  procedure(MPI_Neighbor_alltoall) :: PMPI_Neighbor_alltoall
  procedure(MPI_Ineighbor_alltoall) :: PMPI_Ineighbor_alltoall
  procedure(MPI_Neighbor_alltoall_init) :: PMPI_Neighbor_alltoall_init
  procedure(MPI_Neighbor_alltoallv) :: PMPI_Neighbor_alltoallv
  procedure(MPI_Ineighbor_alltoallv) :: PMPI_Ineighbor_alltoallv
  procedure(MPI_Neighbor_alltoallv_init) :: PMPI_Neighbor_alltoallv_init
  procedure(MPI_Neighbor_alltoallw) :: PMPI_Neighbor_alltoallw
  procedure(MPI_Ineighbor_alltoallw) :: PMPI_Ineighbor_alltoallw
  procedure(MPI_Neighbor_alltoallw_init) :: PMPI_Neighbor_alltoallw_init
  procedure(MPI_Address) :: PMPI_Address
  procedure(MPI_Type_hvector) :: PMPI_Type_hvector
  procedure(MPI_Type_hindexed) :: PMPI_Type_hindexed
  procedure(MPI_Type_struct) :: PMPI_Type_struct
  procedure(MPI_Type_extent) :: PMPI_Type_extent
  procedure(MPI_Type_lb) :: PMPI_Type_lb
  procedure(MPI_Type_ub) :: PMPI_Type_ub
  procedure(MPI_Errhandler_create) :: PMPI_Errhandler_create
  procedure(MPI_Errhandler_set) :: PMPI_Errhandler_set
  procedure(MPI_Errhandler_get) :: PMPI_Errhandler_get
  procedure(MPI_Keyval_create) :: PMPI_Keyval_create
  procedure(MPI_Keyval_free) :: PMPI_Keyval_free
  procedure(MPI_Attr_put) :: PMPI_Attr_put
  procedure(MPI_Attr_get) :: PMPI_Attr_get
  procedure(MPI_Attr_delete) :: PMPI_Attr_delete
  procedure(MPI_File_read) :: PMPI_File_read
  procedure(MPI_File_read_all) :: PMPI_File_read_all
  procedure(MPI_File_read_shared) :: PMPI_File_read_shared
  procedure(MPI_File_read_ordered) :: PMPI_File_read_ordered
  procedure(MPI_File_write) :: PMPI_File_write
  procedure(MPI_File_write_all) :: PMPI_File_write_all
  procedure(MPI_File_write_shared) :: PMPI_File_write_shared
  procedure(MPI_File_write_ordered) :: PMPI_File_write_ordered
  procedure(MPI_File_read_at) :: PMPI_File_read_at
  procedure(MPI_File_read_at_all) :: PMPI_File_read_at_all
  procedure(MPI_File_write_at) :: PMPI_File_write_at
  procedure(MPI_File_write_at_all) :: PMPI_File_write_at_all
  procedure(MPI_File_iread) :: PMPI_File_iread
  procedure(MPI_File_iread_all) :: PMPI_File_iread_all
  procedure(MPI_File_iread_shared) :: PMPI_File_iread_shared
  procedure(MPI_File_iwrite) :: PMPI_File_iwrite
  procedure(MPI_File_iwrite_all) :: PMPI_File_iwrite_all
  procedure(MPI_File_iwrite_shared) :: PMPI_File_iwrite_shared
  procedure(MPI_File_iread_at) :: PMPI_File_iread_at
  procedure(MPI_File_iread_at_all) :: PMPI_File_iread_at_all
  procedure(MPI_File_iwrite_at) :: PMPI_File_iwrite_at
  procedure(MPI_File_iwrite_at_all) :: PMPI_File_iwrite_at_all
  procedure(MPI_File_read_all_begin) :: PMPI_File_read_all_begin
  procedure(MPI_File_read_ordered_begin) :: PMPI_File_read_ordered_begin
  procedure(MPI_File_write_all_begin) :: PMPI_File_write_all_begin
  procedure(MPI_File_write_ordered_begin) :: PMPI_File_write_ordered_begin
  procedure(MPI_File_read_at_all_begin) :: PMPI_File_read_at_all_begin
  procedure(MPI_File_write_at_all_begin) :: PMPI_File_write_at_all_begin
  procedure(MPI_File_get_type_extent) :: PMPI_File_get_type_extent
  procedure(MPI_Register_datarep) :: PMPI_Register_datarep
  procedure(MPI_File_read_all_end) :: PMPI_File_read_all_end
  procedure(MPI_File_read_at_all_end) :: PMPI_File_read_at_all_end
  procedure(MPI_File_read_ordered_end) :: PMPI_File_read_ordered_end
  procedure(MPI_File_write_all_end) :: PMPI_File_write_all_end
  procedure(MPI_File_write_at_all_end) :: PMPI_File_write_at_all_end
  procedure(MPI_File_write_ordered_end) :: PMPI_File_write_ordered_end
  procedure(MPI_File_open) :: PMPI_File_open
  procedure(MPI_File_close) :: PMPI_File_close
  procedure(MPI_File_delete) :: PMPI_File_delete
  procedure(MPI_File_sync) :: PMPI_File_sync
  procedure(MPI_File_set_size) :: PMPI_File_set_size
  procedure(MPI_File_preallocate) :: PMPI_File_preallocate
  procedure(MPI_File_get_size) :: PMPI_File_get_size
  procedure(MPI_File_get_position) :: PMPI_File_get_position
  procedure(MPI_File_get_position_shared) :: PMPI_File_get_position_shared
  procedure(MPI_File_seek) :: PMPI_File_seek
  procedure(MPI_File_seek_shared) :: PMPI_File_seek_shared
  procedure(MPI_File_get_byte_offset) :: PMPI_File_get_byte_offset
  procedure(MPI_File_get_group) :: PMPI_File_get_group
  procedure(MPI_File_get_amode) :: PMPI_File_get_amode
  procedure(MPI_File_set_info) :: PMPI_File_set_info
  procedure(MPI_File_get_info) :: PMPI_File_get_info
  procedure(MPI_File_set_atomicity) :: PMPI_File_set_atomicity
  procedure(MPI_File_get_atomicity) :: PMPI_File_get_atomicity
  procedure(MPI_File_set_view) :: PMPI_File_set_view
  procedure(MPI_File_get_view) :: PMPI_File_get_view
  procedure(MPI_File_create_errhandler) :: PMPI_File_create_errhandler
  procedure(MPI_File_set_errhandler) :: PMPI_File_set_errhandler
  procedure(MPI_File_get_errhandler) :: PMPI_File_get_errhandler
  procedure(MPI_File_call_errhandler) :: PMPI_File_call_errhandler
end module
