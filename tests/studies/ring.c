/* Ten times, every rank passes its share of 800,000 bytes to the next. */
#include <mpi.h>

enum { ALL_BYTES = 800000, ROUNDS = 10 };

int main(int argc, char **argv) {
    static char out[ALL_BYTES], in[ALL_BYTES];
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Sendrecv(out, ALL_BYTES / ranks, MPI_BYTE, (rank + 1) % ranks, 0, in, ALL_BYTES / ranks, MPI_BYTE,
                     (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return MPI_Finalize();
}
