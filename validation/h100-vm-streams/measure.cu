// Times copies from pinned memory to a GPU, by the stream that they use. Build: nvcc -O2 measure.cu
#include <cuda_runtime.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

using Clock = std::chrono::steady_clock;
const size_t FILE_BYTES = 1 << 30;
const double WARM_UP_S = 0.2, MEASURED_S = 0.8;

// One thread's reads and copies, with the time of each in microseconds.
void work(int file, const std::string& stream, cudaStream_t shared, size_t size, int index, Clock::time_point start,
          std::vector<double>* times) {
    void *host, *device;
    cudaStream_t own;
    cudaMallocHost(&host, size);
    cudaMalloc(&device, size);
    cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking);
    cudaStream_t used = stream == "own-stream" ? own : stream == "shared-stream" ? shared : cudaStreamLegacy;
    std::this_thread::sleep_until(start);
    for (size_t offset = index * (FILE_BYTES / 16);; offset = (offset + size) % FILE_BYTES) {
        auto before = Clock::now();
        double since = std::chrono::duration<double>(before - start).count();
        if (since > WARM_UP_S + MEASURED_S) return;
        if (pread(file, host, size, offset) != (ssize_t)size) std::abort();
        if (stream == "default-stream") {
            if (cudaMemcpy(device, host, size, cudaMemcpyHostToDevice)) std::abort();
        } else if (cudaMemcpyAsync(device, host, size, cudaMemcpyHostToDevice, used) || cudaStreamSynchronize(used)) {
            std::abort();
        }
        if (since > WARM_UP_S) times->push_back(std::chrono::duration<double, std::micro>(Clock::now() - before).count());
    }
}

int main() {
    int file = open("/dev/shm/streams", O_RDWR | O_CREAT, 0600);
    std::vector<char> ones(FILE_BYTES, 1);
    if (write(file, ones.data(), FILE_BYTES) != (ssize_t)FILE_BYTES) return 1;
    unlink("/dev/shm/streams");
    cudaStream_t shared;
    cudaStreamCreateWithFlags(&shared, cudaStreamNonBlocking);
    std::puts("tool,op,xfer,gpus,threads,io_kib,flags,gib_s,latency_us,p50_us,p99_us,p999_us");
    for (std::string stream : {"default-stream", "default-stream-async", "shared-stream", "own-stream"})
        for (size_t kib : {4, 64, 1024})
            for (int count : {1, 2, 4, 8, 14}) {
                std::vector<std::vector<double>> times(count);
                std::vector<std::thread> threads;
                auto start = Clock::now() + std::chrono::milliseconds(150);
                for (int index = 0; index < count; index++)
                    threads.emplace_back(work, file, stream, shared, kib << 10, index, start, &times[index]);
                std::vector<double> all;
                for (int index = 0; index < count; index++) {
                    threads[index].join();
                    all.insert(all.end(), times[index].begin(), times[index].end());
                }
                std::sort(all.begin(), all.end());
                double sum = 0;
                for (double time : all) sum += time;
                auto at = [&](double share) { return all[size_t(share * all.size())]; };
                std::printf("pread+cudaMemcpy,read,CPU_GPU,1,%d,%zu,%s,%.4g,%.4g,%.4g,%.4g,%.4g\n", count, kib, stream.c_str(),
                            all.size() * kib / 1048576.0 / MEASURED_S, sum / all.size(), at(0.5), at(0.99), at(0.999));
            }
}
