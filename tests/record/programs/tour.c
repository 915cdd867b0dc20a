/* Two ranks go through the part of MPI that the argument names. */
#include <mpi.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD

static int rank, other, from[64], into[64];
static MPI_Request requests[3];
static MPI_Status statuses[3];

static void send_modes(void) {
    if (rank == 0) {
        static char buffer[1024];
        MPI_Buffer_attach(buffer, sizeof buffer);
        MPI_Bsend(from, 1, MPI_INT, 1, 1, WORLD);
        MPI_Ssend(from, 2, MPI_INT, 1, 2, WORLD);
        MPI_Rsend(from, 3, MPI_INT, 1, 3, WORLD);
        MPI_Send(from, 4, MPI_INT, MPI_PROC_NULL, 4, WORLD);
        MPI_Isend(from, 5, MPI_INT, 1, 5, WORLD, requests);
        MPI_Request_free(requests);
    } else {
        MPI_Message message;
        MPI_Irecv(into + 8, 3, MPI_INT, 0, 3, WORLD, requests);
        MPI_Probe(MPI_ANY_SOURCE, 1, WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(into, 8, MPI_INT, 0, 1, WORLD, MPI_STATUS_IGNORE);
        MPI_Mprobe(0, 2, WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(into, 8, MPI_INT, &message, MPI_STATUS_IGNORE);
        MPI_Wait(requests, MPI_STATUS_IGNORE);
        MPI_Recv(into, 8, MPI_INT, 0, 5, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Sendrecv(from, 6 + rank, MPI_INT, other, 6, into, 8, MPI_INT, other, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
}

static void persistent_and_cancelled(void) {
    int index, count, indices[3];
    MPI_Recv_init(into, 8, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, &requests[0]);
    MPI_Send_init(from, 2, MPI_INT, other, 1, WORLD, &requests[1]);
    for (int round = 0; round < 2; round++) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, statuses);
    }
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);

    MPI_Irecv(into, 1, MPI_INT, other, 2, WORLD, &requests[0]);
    MPI_Irecv(into + 1, 3, MPI_INT, other, 3, WORLD, &requests[1]);
    MPI_Send(from, 3, MPI_INT, other, 3, WORLD);
    MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
    MPI_Cancel(&requests[0]);
    MPI_Waitsome(2, requests, &count, indices, statuses);
}

/* Enough events lie between the wildcard and its match for the first to be on disk. */
static void late_match(void) {
    MPI_Irecv(into, 8, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, requests);
    for (int i = 0; i < 20000; i++) MPI_Barrier(MPI_COMM_SELF);
    MPI_Send(from, 3, MPI_INT, other, 300, WORLD);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
}

static void collectives(void) {
    const int counts[] = {1, 3}, offsets[] = {0, 16}, mine[] = {1 + rank, 5 + rank}, theirs[] = {1 + 4 * rank, 2 + 4 * rank};
    const MPI_Datatype types[] = {MPI_CHAR, MPI_SHORT}, own_type[] = {types[rank], types[rank]};
    MPI_Gather(rank == 1 ? MPI_IN_PLACE : from, rank == 1 ? 0 : 2, MPI_INT, into, 2 * rank, MPI_INT, 1, WORLD);
    MPI_Scatter(from, 3 * other, MPI_INT, into, 3, MPI_INT, 0, WORLD);
    MPI_Gatherv(from, counts[rank], MPI_INT, into, rank == 0 ? counts : NULL, offsets, MPI_INT, 0, WORLD);
    MPI_Scatterv(from, rank == 1 ? counts : NULL, offsets, MPI_INT, into, counts[rank], MPI_INT, 1, WORLD);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, into, 4, MPI_INT, WORLD);
    MPI_Allgatherv(from, counts[rank], MPI_INT, into, counts, offsets, MPI_INT, WORLD);
    MPI_Alltoallv(from, mine, offsets, MPI_INT, into, theirs, offsets, MPI_INT, WORLD);
    MPI_Alltoallw(from, mine, offsets, types, into, theirs, offsets, own_type, WORLD);
    MPI_Reduce_scatter(from, into, counts, MPI_INT, MPI_SUM, WORLD);
    MPI_Exscan(from, into, 6, MPI_SHORT, MPI_SUM, WORLD);
    MPI_Ialltoall(from, 5, MPI_INT, into, 5, MPI_INT, WORLD, &requests[0]);
    MPI_Ibarrier(WORLD, &requests[1]);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
#if MPI_VERSION >= 4
    MPI_Bcast_c(from, 7, MPI_INT, 1, WORLD);
#else
    MPI_Bcast(from, 7, MPI_INT, 1, WORLD);
#endif
}

static void communicators(void) {
    MPI_Comm copies[2], line, reversed, bridge;
    MPI_Group everyone, backwards;
    MPI_Comm_dup(WORLD, &copies[0]);
    MPI_Comm_idup(WORLD, &copies[1], requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    MPI_Sendrecv(from, 1 + rank, MPI_INT, other, 0, into, 8, MPI_INT, other, 0, copies[1], MPI_STATUS_IGNORE);
    MPI_Barrier(copies[0]);
    /* The next communicator gets this handle again. */
    MPI_Comm_free(&copies[0]);

    MPI_Cart_create(WORLD, 1, (int[]){2}, (int[]){0}, 0, &line);
    MPI_Neighbor_alltoall(from, 3, MPI_INT, into, 3, MPI_INT, line);

    MPI_Comm_group(WORLD, &everyone);
    MPI_Group_incl(everyone, 2, (int[]){1, 0}, &backwards);
    MPI_Comm_create_group(WORLD, backwards, 0, &reversed);
    MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, other, 0, &bridge);
    if (rank == 0) MPI_Send(from, 4, MPI_INT, 0, 0, bridge);
    else MPI_Recv(into, 4, MPI_INT, 0, 0, bridge, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    other = 1 - rank;
    if (strcmp(argv[1], "modes") == 0) send_modes();
    if (strcmp(argv[1], "requests") == 0) persistent_and_cancelled();
    if (strcmp(argv[1], "late") == 0) late_match();
    if (strcmp(argv[1], "collectives") == 0) collectives();
    if (strcmp(argv[1], "communicators") == 0) communicators();
    return MPI_Finalize();
}
