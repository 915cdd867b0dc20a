/* Counts and times the calls whose effect is not recorded.
 *
 * They take only integers and pointers, thirteen at most, which Linux's calling conventions pass in the same places
 * whatever the prototype. So one shape of wrapper serves all of them, in any version of MPI. */
#include "core.h"

typedef intptr_t word;
#define COUNT_ONLY(name) \
    RECORD(name, (word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l, word m), \
           (a, b, c, d, e, f, g, h, i, j, k, l, m), put_unmodelled())
/* With its form for large counts. */
#define BOTH(name) COUNT_ONLY(name) COUNT_ONLY(name##_c)

/* One-sided */
BOTH(Put) BOTH(Get) BOTH(Accumulate) BOTH(Get_accumulate) BOTH(Rput) BOTH(Rget) BOTH(Raccumulate) BOTH(Rget_accumulate)
BOTH(Win_create) BOTH(Win_allocate) BOTH(Win_allocate_shared) COUNT_ONLY(Win_create_dynamic) COUNT_ONLY(Win_free)
COUNT_ONLY(Fetch_and_op) COUNT_ONLY(Compare_and_swap) COUNT_ONLY(Win_fence) COUNT_ONLY(Win_start)
COUNT_ONLY(Win_complete) COUNT_ONLY(Win_post) COUNT_ONLY(Win_wait) COUNT_ONLY(Win_test) COUNT_ONLY(Win_lock)
COUNT_ONLY(Win_unlock) COUNT_ONLY(Win_lock_all) COUNT_ONLY(Win_unlock_all) COUNT_ONLY(Win_flush)
COUNT_ONLY(Win_flush_all) COUNT_ONLY(Win_flush_local) COUNT_ONLY(Win_flush_local_all)

/* Files */
#define ACCESS(verb) \
    BOTH(File_##verb) BOTH(File_##verb##_at) BOTH(File_##verb##_all) BOTH(File_##verb##_at_all) \
    BOTH(File_i##verb) BOTH(File_i##verb##_at) BOTH(File_i##verb##_all) BOTH(File_i##verb##_at_all) \
    BOTH(File_##verb##_shared) BOTH(File_i##verb##_shared) BOTH(File_##verb##_ordered) \
    BOTH(File_##verb##_all_begin) BOTH(File_##verb##_at_all_begin) BOTH(File_##verb##_ordered_begin) \
    COUNT_ONLY(File_##verb##_all_end) COUNT_ONLY(File_##verb##_at_all_end) COUNT_ONLY(File_##verb##_ordered_end)
ACCESS(read) ACCESS(write)
COUNT_ONLY(File_open) COUNT_ONLY(File_close) COUNT_ONLY(File_delete) COUNT_ONLY(File_sync) COUNT_ONLY(File_set_view)
COUNT_ONLY(File_set_size) COUNT_ONLY(File_set_info) COUNT_ONLY(File_set_atomicity) COUNT_ONLY(File_preallocate)
COUNT_ONLY(File_seek_shared)

/* Other worlds */
COUNT_ONLY(Comm_spawn) COUNT_ONLY(Comm_spawn_multiple) COUNT_ONLY(Comm_accept) COUNT_ONLY(Comm_connect)
COUNT_ONLY(Comm_join) COUNT_ONLY(Comm_disconnect) COUNT_ONLY(Comm_create_from_group)
COUNT_ONLY(Intercomm_create_from_groups)

/* MPI 4's persistent collectives, partitioned messages and non-blocking exchanges */
COUNT_ONLY(Barrier_init) BOTH(Bcast_init) BOTH(Reduce_init) BOTH(Allreduce_init) BOTH(Scan_init) BOTH(Exscan_init)
BOTH(Reduce_scatter_init) BOTH(Reduce_scatter_block_init) BOTH(Gather_init) BOTH(Gatherv_init) BOTH(Scatter_init)
BOTH(Scatterv_init) BOTH(Allgather_init) BOTH(Allgatherv_init) BOTH(Alltoall_init) BOTH(Alltoallv_init)
BOTH(Alltoallw_init) BOTH(Neighbor_allgather_init) BOTH(Neighbor_allgatherv_init) BOTH(Neighbor_alltoall_init)
BOTH(Neighbor_alltoallv_init) BOTH(Neighbor_alltoallw_init) COUNT_ONLY(Psend_init) COUNT_ONLY(Precv_init)
BOTH(Isendrecv) BOTH(Isendrecv_replace)

/* It waits for buffered sends, which is no work of the program's. */
RECORD(Buffer_detach, (void *buffer, int *size), (buffer, size), (void)0)
