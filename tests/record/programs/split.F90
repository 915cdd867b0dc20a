! split.c, through the binding that F08 or HEADER selects, or else `use mpi`.
program split
#if defined(F08)
    use mpi_f08
    implicit none
    type(MPI_Comm) :: team
    type(MPI_Datatype) :: strided
    type(MPI_Request) :: requests(2)
#elif defined(HEADER)
    implicit none
    include 'mpif.h'
    integer :: team, strided, requests(2)
#else
    use mpi
    implicit none
    integer :: team, strided, requests(2)
#endif
    integer :: rank, place, numbers(24) = 0, total, error
    double precision :: incoming(5) = 0, outgoing(5) = 0, sums(3)

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call MPI_Comm_split(MPI_COMM_WORLD, mod(rank, 2), -rank, team, error)
    call MPI_Comm_rank(team, place, error)

    call MPI_Type_vector(3, 2, 8, MPI_INTEGER, strided, error)
    call MPI_Type_commit(strided, error)
    if (place == 0) then
        call MPI_Send(numbers, 1, strided, 1, 10 + rank, team, error)
    else
        call MPI_Recv(numbers, 24, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, team, MPI_STATUS_IGNORE, error)
    end if
    call MPI_Type_free(strided, error)

    call MPI_Irecv(incoming, 5, MPI_DOUBLE_PRECISION, MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, requests(1), error)
    call MPI_Issend(outgoing, rank + 1, MPI_DOUBLE_PRECISION, mod(rank + 1, 4), 7, MPI_COMM_WORLD, requests(2), error)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)

    call MPI_Allreduce(outgoing, sums, 3, MPI_DOUBLE_PRECISION, MPI_SUM, team, error)
    call MPI_Bcast(numbers, 5, MPI_INTEGER, 1, team, error)
    call MPI_Comm_free(team, error)
    call MPI_Reduce(rank, total, 1, MPI_INTEGER, MPI_SUM, 0, MPI_COMM_WORLD, error)
    if (rank == 0) print '(a, i0)', 'total ', total
    call MPI_Finalize(error)
end program split
