/* Four ranks in two teams, even and odd, each in reverse order: world ranks 2, 0 and 3, 1. split.F90 does the same. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
    int rank, place, numbers[24] = {0}, total;
    double values[10] = {0}, sums[3];
    MPI_Comm team;
    MPI_Datatype strided;
    MPI_Request requests[2];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &team);
    MPI_Comm_rank(team, &place);

    MPI_Type_vector(3, 2, 8, MPI_INT, &strided);
    MPI_Type_commit(&strided);
    if (place == 0) MPI_Send(numbers, 1, strided, 1, 10 + rank, team);
    else MPI_Recv(numbers, 24, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, team, MPI_STATUS_IGNORE);
    MPI_Type_free(&strided);

    MPI_Irecv(values, 5, MPI_DOUBLE, MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, &requests[0]);
    MPI_Issend(values + 5, rank + 1, MPI_DOUBLE, (rank + 1) % 4, 7, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);

    MPI_Allreduce(values, sums, 3, MPI_DOUBLE, MPI_SUM, team);
    MPI_Bcast(numbers, 5, MPI_INT, 1, team);
    MPI_Comm_free(&team);
    MPI_Reduce(&rank, &total, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("total %d\n", total);
    return MPI_Finalize();
}
