/* Communicators: their members as world ranks, and an identity that all of them reach without a message. */
#include "model.h"

#include <stdlib.h>
#include <string.h>

static int attribute;
static MPI_Group world_group;
static struct communicator *world;
static uint64_t last_number;

/* Quicker than the attribute. An entry holds until any thread frees any communicator. */
static struct recent {
    MPI_Comm handle;
    struct communicator *communicator;
    uint64_t frees;
} recents[64];
static uint64_t frees = 1;

/* Made by MPI_Comm_idup, and not yet fit to carry an attribute. */
static struct promised {
    MPI_Comm handle;
    struct communicator *communicator;
    struct promised *next;
} *promises;

struct communicator *hold(struct communicator *communicator) {
    __atomic_add_fetch(&communicator->holders, 1, __ATOMIC_RELAXED);
    return communicator;
}

void let_go(struct communicator *communicator) {
    if (__atomic_sub_fetch(&communicator->holders, 1, __ATOMIC_ACQ_REL) == 0) free(communicator);
}

static int on_free(MPI_Comm handle, int key, void *value, void *extra) {
    (void)handle, (void)key, (void)extra;
    __atomic_add_fetch(&frees, 1, __ATOMIC_RELEASE);
    let_go(value);
    return MPI_SUCCESS;
}

static void translate(MPI_Comm handle, bool is_remote, int size, int *world_ranks) {
    MPI_Group group;
    if (is_remote) PMPI_Comm_remote_group(handle, &group);
    else PMPI_Comm_group(handle, &group);
    int *ranks = resized(NULL, (size_t)size, sizeof *ranks);
    for (int rank = 0; rank < size; rank++) ranks[rank] = rank;
    PMPI_Group_translate_ranks(group, size, ranks, world_group, world_ranks);
    PMPI_Group_free(&group);
    free(ranks);
}

static struct communicator *described(MPI_Comm handle) {
    int is_inter, size;
    PMPI_Comm_test_inter(handle, &is_inter);
    if (is_inter) PMPI_Comm_remote_size(handle, &size);
    else PMPI_Comm_size(handle, &size);
    struct communicator *made = resized(NULL, 1, sizeof *made + (size_t)size * sizeof(int));
    *made = (struct communicator){.holders = 1, .size = size, .is_inter = is_inter};
    PMPI_Comm_rank(handle, &made->rank);
    translate(handle, is_inter, size, made->peers);
    return made;
}

/* How many communicators with these members and no common parent this rank has had before. */
static uint64_t earlier_orphans(uint64_t members) {
    static struct orphans {
        uint64_t members, count;
    } *seen;
    static size_t kinds;
    for (size_t i = 0; i < kinds; i++)
        if (seen[i].members == members) return ++seen[i].count;
    seen = resized(seen, kinds + 1, sizeof *seen);
    seen[kinds++] = (struct orphans){members, 0};
    return 0;
}

static int run_length(const int *members, int count) {
    int length = count < 2 ? count : 2;
    while (length < count && members[length] - members[length - 1] == members[1] - members[0]) length++;
    return length;
}

static void put_definition(const struct communicator *made, const int *members, int count) {
    put_byte(COMMUNICATOR);
    put_number(made->number);
    for (int shift = 0; shift < 64; shift += 8) put_byte(made->identity >> shift & 0xff);
    uint64_t runs = 0;
    for (int at = 0; at < count; at += run_length(members + at, count - at)) runs++;
    put_number(runs);
    for (int at = 0; at < count;) {
        int length = run_length(members + at, count - at);
        put_number((uint64_t)members[at]);
        put_number((uint64_t)length);
        put_number(zigzag(length > 1 ? members[at + 1] - members[at] : 1));
        at += length;
    }
}

/* With the groups of `like`. `lineage` stands for the call that made it, or is 0 if its members shared none. */
static struct communicator *defined(MPI_Comm like, uint64_t lineage) {
    struct communicator *made = described(like);
    int own = 0;
    if (made->is_inter) PMPI_Comm_size(like, &own);
    int count = made->size + own, *members = resized(NULL, (size_t)(count + own), sizeof *members);
    memcpy(members + own, made->peers, (size_t)made->size * sizeof *members);
    if (made->is_inter) {
        translate(like, false, own, members);
        memcpy(members + count, members, (size_t)own * sizeof *members);
    }
    /* Both sides of an intercommunicator list the group with the lower leader first. */
    const int *listed = members[0] > made->peers[0] ? members + own : members;
    uint64_t hash = 0;
    for (int i = 0; i < count; i++) {
        hash = mixed(hash, (uint64_t)listed[i]);
        made->is_foreign |= listed[i] == MPI_UNDEFINED;
    }
    if (!made->is_foreign) {
        made->identity = mixed(mixed(hash, lineage), lineage ? 0 : earlier_orphans(hash)) | 1;
        made->number = ++last_number;
        put_definition(made, listed, count);
    }
    free(members);
    return made;
}

void start_communicators(void) {
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_free, &attribute, NULL);
    PMPI_Comm_group(MPI_COMM_WORLD, &world_group);
    world = described(MPI_COMM_WORLD);
}

static struct communicator *take_promised(MPI_Comm handle) {
    for (struct promised **link = &promises; *link; link = &(*link)->next) {
        struct promised promise = **link;
        if (promise.handle != handle) continue;
        free(*link);
        *link = promise.next;
        return promise.communicator;
    }
    return NULL;
}

static struct communicator *looked_up(MPI_Comm handle) {
    if (handle == MPI_COMM_WORLD) return world;
    struct communicator *found;
    int is_known;
    PMPI_Comm_get_attr(handle, attribute, &found, &is_known);
    if (is_known) return found;
    found = take_promised(handle);
    if (!found) found = defined(handle, 0);
    PMPI_Comm_set_attr(handle, attribute, found);
    return found;
}

struct communicator *communicator_of(MPI_Comm handle) {
    struct recent *recent = &recents[mixed(0, (uintptr_t)handle) % (sizeof recents / sizeof *recents)];
    uint64_t now = __atomic_load_n(&frees, __ATOMIC_ACQUIRE);
    if (recent->frees != now || recent->handle != handle) *recent = (struct recent){handle, looked_up(handle), now};
    return recent->communicator;
}

static void put_cost(enum operation operation, MPI_Comm comm, const MPI_Request *request) {
    struct blocks agreed = SAME(operation == ALLGATHER ? 2 : 1, MPI_INT32_T);
    if (!communicator_of(comm)->is_inter) put_collective(operation, comm, 0, false, agreed, agreed, request);
}

static uint64_t next_lineage(MPI_Comm parent) {
    struct communicator *known = communicator_of(parent);
    return mixed(known->identity, ++known->children) | 1;
}

static void adopt(MPI_Comm made, uint64_t lineage) {
    if (made == MPI_COMM_NULL) return;
    /* A promise with this handle was freed unused. */
    struct communicator *stale = take_promised(made);
    if (stale) let_go(stale);
    PMPI_Comm_set_attr(made, attribute, defined(made, lineage));
}

static void put_child(enum operation cost, MPI_Comm parent, MPI_Comm made) {
    put_cost(cost, parent, NULL);
    adopt(made, next_lineage(parent));
}

static void put_promise(MPI_Comm parent, MPI_Comm made, const MPI_Request *request) {
    put_cost(ALLREDUCE, parent, request);
    struct promised *promise = resized(NULL, 1, sizeof *promise);
    *promise = (struct promised){made, defined(parent, next_lineage(parent)), promises};
    promises = promise;
}

static void put_orphan(MPI_Comm made, MPI_Comm agreeing) {
    adopt(made, 0);
    if (agreeing != MPI_COMM_NULL) put_cost(ALLREDUCE, agreeing, NULL);
}

#define CHILD(name, cost, parameters, arguments) \
    RECORD(name, (MPI_Comm comm, LIST parameters, MPI_Comm *made), (comm, LIST arguments, made), \
           put_child(cost, comm, *made))

CHILD(Comm_split, ALLGATHER, (int colour, int key), (colour, key))
CHILD(Comm_split_type, ALLGATHER, (int kind, int key, MPI_Info info), (kind, key, info))
CHILD(Comm_dup_with_info, ALLREDUCE, (MPI_Info info), (info))
CHILD(Comm_create, ALLREDUCE, (MPI_Group group), (group))
CHILD(Intercomm_merge, ALLREDUCE, (int high), (high))
CHILD(Cart_create, ALLREDUCE, (int count, const int sizes[], const int periods[], int reorder),
      (count, sizes, periods, reorder))
CHILD(Cart_sub, ALLGATHER, (const int kept[]), (kept))
CHILD(Graph_create, ALLREDUCE, (int count, const int ends[], const int edges[], int reorder),
      (count, ends, edges, reorder))
CHILD(Dist_graph_create, ALLREDUCE,
      (int count, const int from[], const int degrees[], const int to[], const int weights[], MPI_Info info,
       int reorder),
      (count, from, degrees, to, weights, info, reorder))
CHILD(Dist_graph_create_adjacent, ALLREDUCE,
      (int in, const int from[], const int from_weights[], int out, const int to[], const int to_weights[],
       MPI_Info info, int reorder),
      (in, from, from_weights, out, to, to_weights, info, reorder))
RECORD(Comm_dup, (MPI_Comm comm, MPI_Comm *made), (comm, made), put_child(ALLREDUCE, comm, *made))
RECORD(Comm_idup, (MPI_Comm comm, MPI_Comm *made, MPI_Request *request), (comm, made, request),
       put_promise(comm, *made, request))
RECORD(Comm_create_group, (MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *made), (comm, group, tag, made),
       put_orphan(*made, *made))
RECORD(Intercomm_create, (MPI_Comm comm, int leader, MPI_Comm bridge, int remote_leader, int tag, MPI_Comm *made),
       (comm, leader, bridge, remote_leader, tag, made), put_orphan(*made, comm))
#if MPI_VERSION >= 4
RECORD(Comm_idup_with_info, (MPI_Comm comm, MPI_Info info, MPI_Comm *made, MPI_Request *request),
       (comm, info, made, request), put_promise(comm, *made, request))
#endif
