/* Ranks with the habit that the argument names. Link with -rdynamic, so that the recorder reads this file's clock. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

static int rank, value;
static long cpu_readings;

static int real_clock(clockid_t clock, struct timespec *time) {
    static int (*real)(clockid_t, struct timespec *);
    if (!real) real = dlsym(RTLD_NEXT, "clock_gettime");
    return real(clock, time);
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    cpu_readings += clock == CLOCK_THREAD_CPUTIME_ID;
    return real_clock(clock, time);
}

static double cpu_seconds(void) {
    struct timespec time;
    real_clock(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void work(double seconds) {
    for (double end = cpu_seconds() + seconds; cpu_seconds() < end;) {}
}

/* Rank 0 polls for a message with `between` seconds of work after each poll; rank 1 sends it only when asked. */
static void keep_polling(int polls, double between) {
    if (rank == 1) {
        MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        usleep(100000);
        MPI_Send(&value, 1, MPI_INT, 0, 0, WORLD);
        return;
    }
    MPI_Request request;
    int is_done = 0;
    MPI_Irecv(&value, 1, MPI_INT, 1, 0, WORLD, &request);
    long before = cpu_readings;
    for (int i = 0; i < polls; i++) {
        MPI_Datatype type;
        MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
        MPI_Type_contiguous(2, MPI_INT, &type);
        MPI_Type_free(&type);
        work(between);
    }
    printf("the CPU clock was read %ld times\n", cpu_readings - before);
    MPI_Send(&rank, 1, MPI_INT, 1, 0, WORLD);
    while (!is_done) MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
}

static void *synchronise(void *nothing) {
    MPI_Barrier(WORLD);
    return nothing;
}

static void go_beyond_the_model(void) {
    static int exposed[4], given[] = {5, 6, 7};
    MPI_Win window;
    pthread_t thread;
    MPI_Win_create(exposed, sizeof exposed, sizeof *exposed, MPI_INFO_NULL, WORLD, &window);
    MPI_Win_fence(0, window);
    for (int i = 0; i < 3; i++) MPI_Put(&given[i], 1, MPI_INT, 1 - rank, i, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    printf("received %d %d %d\n", exposed[0], exposed[1], exposed[2]);
    pthread_create(&thread, NULL, synchronise, NULL);
    pthread_join(thread, NULL);
}

static void take_turns(void) {
    double before = cpu_seconds();
    for (int round = 0; round < 20; round++) {
        if (rank == round % 4) work(0.01);
        MPI_Barrier(WORLD);
    }
    printf("used %f\n", cpu_seconds() - before);
}

static void fill_the_disk(void) {
    signal(SIGXFSZ, SIG_IGN);
    if (rank == 1) setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, 1000});
    for (int i = 0; i < 1000; i++) MPI_Barrier(MPI_COMM_SELF);
}

static void hang(void) {
    printf("process %d\n", getpid());
    fflush(stdout);
    sleep(100);
}

int main(int argc, char **argv) {
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(WORLD, &rank);
    if (strcmp(argv[1], "poll") == 0) keep_polling(1000, 100e-6);
    if (strcmp(argv[1], "unmodelled") == 0) go_beyond_the_model();
    if (strcmp(argv[1], "turns") == 0) take_turns();
    if (strcmp(argv[1], "full") == 0) fill_the_disk();
    if (strcmp(argv[1], "hang") == 0) hang();
    if (strcmp(argv[1], "crash") == 0 && rank == 1) raise(SIGKILL);
    return MPI_Finalize();
}
