// Times the first visible GPU and writes the tables that `prever calibrate gpu --from` reads.
// usage: probe FOLDER. Exits with 3 if there is no GPU, and with 1 on any other failure.

#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

namespace {

constexpr int ROUNDS = 10;
constexpr size_t LENGTH = size_t(1) << 26;  // doubles in each of three arrays: far larger than any cache
constexpr size_t LARGEST_COPY = size_t(1) << 28;
constexpr int BLOCK = 256;

void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
    std::exit(1);
}

void check(cublasStatus_t status) {
    if (status == CUBLAS_STATUS_SUCCESS) return;
    std::fprintf(stderr, "cuBLAS failed with status %d\n", int(status));
    std::exit(1);
}

FILE* open_table(const std::string& folder, const char* name, const char* header) {
    const std::string path = folder + "/" + name + ".csv";
    FILE* table = std::fopen(path.c_str(), "w");
    if (!table) {
        std::perror(path.c_str());
        std::exit(1);
    }
    std::fprintf(table, "%s\n", header);
    return table;
}

double host_clock() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

__device__ size_t element() { return size_t(blockIdx.x) * blockDim.x + threadIdx.x; }

__global__ void nothing() {}

__global__ void hold(long long cycles) {
    for (const long long start = clock64(); clock64() - start < cycles;) {
    }
}

// Varied values, because a GPU that multiplies zeros draws less power and clocks higher.
__global__ void fill(double* a) { a[element()] = double(element() * 2654435761u % 1000003) / 1000003; }

__global__ void triad(double* a, const double* b, const double* c) { a[element()] = b[element()] + 0.5 * c[element()]; }

__global__ void multiply_add(double* a, const double* b, int steps) {
    double x = b[element()];
    const double y = x;
#pragma unroll 16
    for (int step = 0; step < steps; step++) x = fma(x, 0.5, y);
    a[element()] = x;
}

class Probe {
    cudaStream_t main_, other_;
    cudaEvent_t begin_, end_, there_, back_;
    cublasHandle_t blas_;
    double *a_, *b_, *c_;
    char* host_;

    struct Timing {
        double time, submit;
    };

    // Seconds for each of `count` steps. The streams are held back meanwhile, so that all are queued before any runs.
    template <class Step> Timing time(int count, Step step) {
        hold<<<1, 1, 0, main_>>>(4000000);
        check(cudaEventRecord(begin_, main_));
        check(cudaStreamWaitEvent(other_, begin_, 0));
        const double start = host_clock();
        for (int i = 0; i < count; i++) step();
        const double submit = host_clock() - start;
        check(cudaEventRecord(end_, main_));
        check(cudaGetLastError());
        check(cudaDeviceSynchronize());
        float milliseconds = 0;
        check(cudaEventElapsedTime(&milliseconds, begin_, end_));
        return {milliseconds * 1e-3 / count, submit / count};
    }

    void copy(bool to_gpu, size_t bytes, cudaStream_t stream) {
        check(to_gpu ? cudaMemcpyAsync(a_, host_, bytes, cudaMemcpyHostToDevice, stream)
                     : cudaMemcpyAsync(host_ + LARGEST_COPY, a_ + LENGTH / 2, bytes, cudaMemcpyDeviceToHost, stream));
    }

    void hand_over(cudaStream_t from, cudaEvent_t event, cudaStream_t to) {
        check(cudaEventRecord(event, from));
        check(cudaStreamWaitEvent(to, event, 0));
    }

    template <class Step> void kernel(FILE* table, const std::string& name, size_t size, double flop, double bytes, Step step) {
        constexpr int COUNT = 4;
        step();  // loads its code
        const Timing timing = time(COUNT, step);
        std::fprintf(table, "%s,%zu,%.0f,%.0f,%d,%.6g,%.6g\n", name.c_str(), size, flop, bytes, COUNT, timing.time, timing.submit);
    }

public:
    Probe() {
        for (cudaStream_t* stream : {&main_, &other_}) check(cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking));
        for (cudaEvent_t* event : {&begin_, &end_}) check(cudaEventCreate(event));
        for (cudaEvent_t* event : {&there_, &back_}) check(cudaEventCreateWithFlags(event, cudaEventDisableTiming));
        for (double** array : {&a_, &b_, &c_}) {
            check(cudaMalloc(array, LENGTH * sizeof(double)));
            fill<<<LENGTH / BLOCK, BLOCK, 0, main_>>>(*array);
        }
        check(cudaMallocHost(&host_, 2 * LARGEST_COPY));
        check(cublasCreate(&blas_));
        check(cublasSetStream(blas_, main_));
        nothing<<<1, 1, 0, main_>>>();
        time(1, [] {});
    }

    void copies(FILE* table) {
        for (size_t bytes = 1024; bytes <= LARGEST_COPY; bytes *= 4) {
            const int count = int(std::min<size_t>(16, LARGEST_COPY / bytes));
            for (bool to_gpu : {true, false}) {
                for (bool duplex : {false, true}) {
                    const Timing timing = time(count, [&] {
                        // Twice as many the other way, so that they outlast the timed ones.
                        for (int i = 0; duplex && i < 2; i++) copy(!to_gpu, bytes, other_);
                        copy(to_gpu, bytes, main_);
                    });
                    std::fprintf(table, "%s,%s,%zu,%.6g\n", to_gpu ? "h2d" : "d2h", duplex ? "duplex" : "stream", bytes, timing.time);
                }
            }
        }
    }

    void overheads(FILE* table) {
        constexpr int COUNT = 32;
        const auto row = [&](const char* what, double seconds) { std::fprintf(table, "%s,%.6g\n", what, seconds); };
        const Timing empty = time(COUNT, [&] { nothing<<<1, 1, 0, main_>>>(); });
        row("kernel", empty.time);
        row("submit_kernel", empty.submit);
        row("submit_copy", time(COUNT, [&] { copy(true, 1 << 20, main_); }).submit);
        row("submit_record_and_wait", time(COUNT, [&] { hand_over(main_, there_, other_); }).submit);
        for (bool to_gpu : {true, false}) {
            const Timing cycle = time(COUNT, [&] {
                hand_over(main_, there_, other_);
                copy(to_gpu, 4096, other_);
                hand_over(other_, back_, main_);
                nothing<<<1, 1, 0, main_>>>();
            });
            row(to_gpu ? "cycle_h2d_kernel" : "cycle_d2h_kernel", cycle.time);
        }
        const double start = host_clock();
        nothing<<<1, 1, 0, main_>>>();
        check(cudaStreamSynchronize(main_));
        row("launch_and_sync", host_clock() - start);
    }

    void ceilings(FILE* gemms, FILE* triads, FILE* sweep) {
        const double one = 1, zero = 0;
        for (int n = 256; n <= 4096; n *= 2) {
            kernel(gemms, "gemm", n, 2.0 * n * n * n, 32.0 * n * n, [&] {
                check(cublasDgemm(blas_, CUBLAS_OP_N, CUBLAS_OP_T, n, n, n, &one, b_, n, c_, n, &zero, a_, n));
            });
        }
        for (size_t n = LENGTH / 4096; n <= LENGTH; n *= 8) {
            kernel(triads, "triad", n, 2.0 * n, 24.0 * n, [&] { triad<<<n / BLOCK, BLOCK, 0, main_>>>(a_, b_, c_); });
        }
        for (int steps : {16, 128, 1024}) {
            kernel(sweep, "fma" + std::to_string(steps), LENGTH, 2.0 * steps * LENGTH, 16.0 * LENGTH,
                   [&] { multiply_add<<<LENGTH / BLOCK, BLOCK, 0, main_>>>(a_, b_, steps); });
        }
    }
};

}  // namespace

int main(int argc, char** argv) {
    if (argc != 2) {
        std::fprintf(stderr, "usage: probe FOLDER\n");
        return 1;
    }
    int count = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status != cudaSuccess || count == 0) {
        std::fprintf(stderr, "%s\n", cudaGetErrorString(status == cudaSuccess ? cudaErrorNoDevice : status));
        return 3;
    }
    cudaDeviceProp device;
    check(cudaGetDeviceProperties(&device, 0));
    const char* kernel_header = "kernel,size,flop,bytes,count,time_s,submit_s";
    FILE* about = open_table(argv[1], "device", "count,memory_B,copy_engines,host_cores");
    FILE* copies = open_table(argv[1], "copy", "direction,mode,size_B,time_s");
    FILE* overheads = open_table(argv[1], "overhead", "what,time_s");
    FILE* gemms = open_table(argv[1], "gemm", kernel_header);
    FILE* triads = open_table(argv[1], "triad", kernel_header);
    FILE* sweep = open_table(argv[1], "roofline", kernel_header);
    std::fprintf(about, "%d,%zu,%d,%u\n", count, device.totalGlobalMem, device.asyncEngineCount, std::thread::hardware_concurrency());
    Probe probe;
    for (int round = 0; round < ROUNDS; round++) {
        probe.copies(copies);
        probe.overheads(overheads);
        probe.ceilings(gemms, triads, sweep);
    }
    for (FILE* table : {about, copies, overheads, gemms, triads, sweep}) {
        if (std::fclose(table) != 0) {
            std::perror("cannot write the tables");
            return 1;
        }
    }
    return 0;
}
