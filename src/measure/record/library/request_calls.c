/* Wraps the calls that start, wait for, test, cancel and free requests, and the probes. */
#include "model.h"

/* The handles as they were before the call cleared them, and statuses for a program that wants none. */
static MPI_Request *before;
static MPI_Status *own_statuses;

/* Returns a hash, by which a repeated poll is known. */
static uint64_t save(int count, const MPI_Request *requests) {
    static int room;
    if (count >= room) {
        room = count + 1;
        before = resized(before, (size_t)room, sizeof *before);
        own_statuses = resized(own_statuses, (size_t)room, sizeof *own_statuses);
    }
    uint64_t question = 0;
    for (int i = 0; i < count && requests; i++) question = 31 * question + (uintptr_t)(before[i] = requests[i]);
    return question;
}

static void note_one(int index, const MPI_Status *status) {
    if (index != MPI_UNDEFINED) note_completed(before[index], status, true);
}

static void note_some(int code, int count, const int *indices, const MPI_Status *statuses) {
    for (int i = 0; count != MPI_UNDEFINED && i < count; i++)
        if (code == MPI_SUCCESS || statuses[i].MPI_ERROR != MPI_ERR_PENDING)
            note_one(indices ? indices[i] : i, &statuses[i]);
}

static void end_wait(struct call *call) {
    leave(call);
    put_completed(WAITED);
    resume();
}

static void end_test(struct call *call, uint64_t question) {
    if (!has_completed()) {
        poll_failed(call, question);
        return;
    }
    put_completed(poll_succeeded(call, question));
    resume();
}

/* The last parameter, `status`, is implied. `noting` finds the requests that the call completed. */
#define COMPLETION(name, begin, parameters, arguments, ignored, count, noting, end) \
    WRAP(name, (LIST parameters, MPI_Status *status)) { \
        if (!begin()) return REAL(name)(LIST arguments, status); \
        uint64_t question = save(count, requests); \
        if (status == ignored) status = own_statuses; \
        int code = REAL(name)(LIST arguments, status); \
        if (code == MPI_SUCCESS || code == MPI_ERR_IN_STATUS) noting; \
        (void)question, end; \
        return code; \
    }
#define WAIT(name, ...) COMPLETION(name, enter, __VA_ARGS__, end_wait(&call_##name))
#define TEST(name, ...) COMPLETION(name, enter_poll, __VA_ARGS__, end_test(&call_##name, question))

WAIT(Wait, (MPI_Request *requests), (requests), MPI_STATUS_IGNORE, 1, note_one(0, status))
WAIT(Waitany, (int count, MPI_Request requests[], int *index), (count, requests, index), MPI_STATUS_IGNORE, count,
     note_one(*index, status))
WAIT(Waitall, (int count, MPI_Request requests[]), (count, requests), MPI_STATUSES_IGNORE, count,
     note_some(code, count, NULL, status))
WAIT(Waitsome, (int count, MPI_Request requests[], int *done, int indices[]), (count, requests, done, indices),
     MPI_STATUSES_IGNORE, count, note_some(code, *done, indices, status))
TEST(Test, (MPI_Request *requests, int *flag), (requests, flag), MPI_STATUS_IGNORE, 1,
     note_one(*flag ? 0 : MPI_UNDEFINED, status))
TEST(Testany, (int count, MPI_Request requests[], int *index, int *flag), (count, requests, index, flag),
     MPI_STATUS_IGNORE, count, note_one(*flag ? *index : MPI_UNDEFINED, status))
TEST(Testall, (int count, MPI_Request requests[], int *flag), (count, requests, flag), MPI_STATUSES_IGNORE, count,
     note_some(code, *flag ? count : 0, NULL, status))
TEST(Testsome, (int count, MPI_Request requests[], int *done, int indices[]), (count, requests, done, indices),
     MPI_STATUSES_IGNORE, count, note_some(code, *done, indices, status))

WRAP(Request_get_status, (MPI_Request request, int *flag, MPI_Status *status)) {
    bool is_recorded = enter_poll();
    int code = REAL(Request_get_status)(request, flag, KEPT(status));
    if (!is_recorded) return code;
    if (code == MPI_SUCCESS && *flag) note_completed(request, status, false);
    end_test(&call_Request_get_status, (uintptr_t)request);
    return code;
}

WRAP(Request_free, (MPI_Request *request)) {
    if (!request || !enter()) return REAL(Request_free)(request);
    MPI_Request freed = *request;
    int code = REAL(Request_free)(request);
    leave(&call_Request_free);
    if (code == MPI_SUCCESS) put_release(freed);
    resume();
    return code;
}

RECORD(Cancel, (MPI_Request *request), (request), note_cancel(*request))

/* Open MPI may swap the handle of a persistent request as it starts it. */
static int end_start(struct call *call, int code, int count, const MPI_Request *requests) {
    leave(call);
    for (int i = 0; code == MPI_SUCCESS && i < count; i++) put_start(before[i], requests[i]);
    resume();
    return code;
}

WRAP(Start, (MPI_Request *request)) {
    if (!enter()) return REAL(Start)(request);
    save(1, request);
    return end_start(&call_Start, REAL(Start)(request), 1, request);
}

WRAP(Startall, (int count, MPI_Request requests[])) {
    if (!enter()) return REAL(Startall)(count, requests);
    save(count, requests);
    return end_start(&call_Startall, REAL(Startall)(count, requests), count, requests);
}

RECORD(Probe, (int source, int tag, MPI_Comm comm, MPI_Status *status), (source, tag, comm, KEPT(status)),
       put_probe(WAITED, comm, status, NULL))
RECORD(Mprobe, (int source, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status),
       (source, tag, comm, message, KEPT(status)), put_probe(WAITED, comm, status, message))

#define GLANCE(name, parameters, arguments, claimed) \
    WRAP(name, (int source, int tag, MPI_Comm comm, LIST parameters, MPI_Status *status)) { \
        bool is_recorded = enter_poll(); \
        int code = REAL(name)(source, tag, comm, LIST arguments, KEPT(status)); \
        if (!is_recorded) return code; \
        uint64_t question = mixed(mixed((uintptr_t)comm, (uint64_t)source), (uint64_t)tag); \
        if (code == MPI_SUCCESS && *flag) { \
            put_probe(poll_succeeded(&call_##name, question), comm, status, claimed); \
            resume(); \
        } else { \
            poll_failed(&call_##name, question); \
        } \
        return code; \
    }

GLANCE(Iprobe, (int *flag), (flag), NULL)
GLANCE(Improbe, (int *flag, MPI_Message *message), (flag, message), message)
