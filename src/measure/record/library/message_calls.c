/* Wraps the calls that send and receive. */
#include "model.h"

#define OUTGOING(mode, count, type, peer, tag) \
    ((struct message){SEND, mode, communicator_of(comm), peer, tag, bytes_of(count, type)})
#define INCOMING(count, type, peer, tag) \
    ((struct message){RECEIVE, 0, communicator_of(comm), peer, tag, bytes_of(count, type)})

#define ENVELOPE COUNT count, MPI_Datatype type, int peer, int tag, MPI_Comm comm
#define SENDS(blocking, immediate, mode) \
    COUNTED(blocking, (const void *data, ENVELOPE), (data, count, type, peer, tag, comm), \
            put_message(OUTGOING(mode, count, type, peer, tag), NULL, NULL)) \
    COUNTED(immediate, (const void *data, ENVELOPE, MPI_Request *request), \
            (data, count, type, peer, tag, comm, request), \
            put_message(OUTGOING(mode, count, type, peer, tag), NULL, request)) \
    COUNTED(blocking##_init, (const void *data, ENVELOPE, MPI_Request *request), \
            (data, count, type, peer, tag, comm, request), \
            keep_persistent(OUTGOING(mode, count, type, peer, tag), *request))

SENDS(Send, Isend, 0)
SENDS(Ssend, Issend, SYNCHRONOUS)
SENDS(Bsend, Ibsend, BUFFERED)
SENDS(Rsend, Irsend, READY)

COUNTED(Recv, (void *data, ENVELOPE, MPI_Status *status), (data, count, type, peer, tag, comm, KEPT(status)),
        put_message(INCOMING(count, type, peer, tag), status, NULL))
COUNTED(Irecv, (void *data, ENVELOPE, MPI_Request *request), (data, count, type, peer, tag, comm, request),
        put_message(INCOMING(count, type, peer, tag), NULL, request))
COUNTED(Recv_init, (void *data, ENVELOPE, MPI_Request *request), (data, count, type, peer, tag, comm, request),
        keep_persistent(INCOMING(count, type, peer, tag), *request))

static void put_both(struct message incoming, struct message outgoing, const MPI_Status *status) {
    put_exchange((struct message[]){incoming, outgoing}, 2, status, NULL);
}

COUNTED(Sendrecv,
        (const void *data, COUNT count, MPI_Datatype type, int peer, int tag, void *into, COUNT room,
         MPI_Datatype into_type, int source, int source_tag, MPI_Comm comm, MPI_Status *status),
        (data, count, type, peer, tag, into, room, into_type, source, source_tag, comm, KEPT(status)),
        put_both(INCOMING(room, into_type, source, source_tag), OUTGOING(0, count, type, peer, tag), status))
COUNTED(Sendrecv_replace,
        (void *data, COUNT count, MPI_Datatype type, int peer, int tag, int source, int source_tag, MPI_Comm comm,
         MPI_Status *status),
        (data, count, type, peer, tag, source, source_tag, comm, KEPT(status)),
        put_both(INCOMING(count, type, source, source_tag), OUTGOING(0, count, type, peer, tag), status))

/* The call clears the handle, so it is noted on the way in. */
static __thread MPI_Message claimed;

static MPI_Message *noted(MPI_Message *message) {
    if (message) claimed = *message;
    return message;
}

COUNTED(Mrecv, (void *data, COUNT count, MPI_Datatype type, MPI_Message *message, MPI_Status *status),
        (data, count, type, noted(message), status), put_claimed(claimed, NULL))
COUNTED(Imrecv, (void *data, COUNT count, MPI_Datatype type, MPI_Message *message, MPI_Request *request),
        (data, count, type, noted(message), request), put_claimed(claimed, request))
