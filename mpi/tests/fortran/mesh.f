! One node of a mesh of programs that are started by hand, given its number and how many there are.
! They swap port names through files. Each takes its links in the order of the other's number, so
! some connect long before the accept.
      program mesh
      implicit none
      include 'mpif.h'
      character(MPI_MAX_PORT_NAME) ports(0:99)
      character(MPI_MAX_ERROR_STRING) why
      character(9) word
      integer links(0:99), me, nodes, other, heard, length, code, class

      call get_command_argument(1, word)
      read (word, *) me
      call get_command_argument(2, word)
      read (word, *) nodes
      call MPI_Init(code)

      do other = 0, nodes - 1
        if (other == me .or. .not. accepts(other)) cycle
        call MPI_Open_port(MPI_INFO_NULL, ports(other), code)
        open (10, file='new' // path(me, other))
        write (10, '(a)') ports(other)
        close (10)
        call rename('new' // path(me, other), path(me, other))
      end do
      do other = 0, nodes - 1
        if (other == me) cycle
        if (accepts(other)) then
          call MPI_Comm_accept(ports(other), MPI_INFO_NULL, 0,
     &      MPI_COMM_SELF, links(other), code)
        else
          call await(path(other, me), ports(other))
          call MPI_Comm_connect(ports(other), MPI_INFO_NULL, 0,
     &      MPI_COMM_SELF, links(other), code)
        end if
      end do
      do other = 0, nodes - 1
        if (other == me) cycle
        call MPI_Sendrecv(me, 1, MPI_INTEGER, 0, 0, heard, 1,
     &    MPI_INTEGER, 0, 0, links(other), MPI_STATUS_IGNORE, code)
        if (heard /= other) error stop 'the wrong node answered'
        call MPI_Comm_disconnect(links(other), code)
      end do

      call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN,
     &  code)
      call MPI_Comm_connect('no port', MPI_INFO_NULL, 0, MPI_COMM_SELF,
     &  links(me), heard)
      call MPI_Error_class(heard, class, code)
      call MPI_Error_string(heard, why, length, code)
      if (class /= MPI_ERR_PORT) error stop 'a bad port was accepted'
      if (length /= len_trim(why)) error stop 'the padding is wrong'
      if (index(why, 'MPI_Comm_connect') == 0) error stop 'no cause'
      call MPI_Finalize(code)

      contains

      logical function accepts(peer)
        integer, intent(in) :: peer
        accepts = (mod(me * peer + me + peer, 3) == 0) .eqv. (me < peer)
      end function

      character(5) function path(server, client)
        integer, intent(in) :: server, client
        write (path, '(i2.2, a, i2.2)') server, '-', client
      end function

      subroutine await(file, port)
        character(*), intent(in) :: file
        character(*), intent(out) :: port
        logical there
        do
          inquire (file=file, exist=there)
          if (there) exit
          call sleep(1)
        end do
        open (10, file=file)
        read (10, '(a)') port
        close (10)
      end subroutine
      end
