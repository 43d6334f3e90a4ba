// What the hand-written CUDA peers share: the batch loop, and the best results so far.
#pragma once
#include <algorithm>
#include <chrono>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

using u64 = unsigned long long;

inline void must(cudaError_t status) {
    if (status != cudaSuccess) fprintf(stderr, "%s\n", cudaGetErrorString(status)), exit(1);
}

template <class T> T *on_device(const std::vector<T> &items) {
    T *copy;
    must(cudaMalloc(&copy, items.size() * sizeof(T)));
    must(cudaMemcpy(copy, items.data(), items.size() * sizeof(T), cudaMemcpyHostToDevice));
    return copy;
}

// A lower cost is better, and then a lower number.
struct Hit {
    int cost;
    u64 number;
    bool operator<(const Hit &other) const { return cost != other.cost ? cost < other.cost : number < other.number; }
};

constexpr unsigned ROOM = 1 << 20;

// Where a kernel puts what it finds. It either counts or keeps.
struct Sink {
    u64 *total;
    Hit *hits;

    __device__ void keep(int cost, u64 number) const {
        if (u64 place = atomicAdd(total, 1); place < ROOM) hits[place] = {cost, number};
    }
    // Every thread of the warp must call this.
    __device__ void count(unsigned found) const {
        found = __reduce_add_sync(~0u, found);
        if (found && threadIdx.x % 32 == 0) atomicAdd(total, found);
    }
};

// Runs launch(first, end, bar, sink) over `units` in rising order, where only a cost below the bar is wanted. It
// prints the numbers of the `keep` best, or the count if that is 0, and the seconds on standard error.
template <class Launch> void sweep(u64 units, u64 largest_batch, size_t keep, Launch launch) {
    const Sink sink{on_device(std::vector<u64>(1)), on_device(std::vector<Hit>(ROOM))};
    std::vector<Hit> best;
    u64 counted = 0, batch = keep ? 1 : largest_batch;
    const auto began = std::chrono::steady_clock::now();
    for (u64 first = 0; first < units;) {
        const u64 end = std::min(units, first + batch);
        u64 found;
        must(cudaMemset(sink.total, 0, sizeof found));
        launch(first, end, keep && best.size() == keep ? best.back().cost : INT_MAX, sink);
        must(cudaMemcpy(&found, sink.total, sizeof found, cudaMemcpyDeviceToHost));
        if (keep && found > ROOM) {
            batch = std::max(batch / 4, 1ull);
            continue;
        }
        if (keep) {
            best.resize(best.size() + found);
            must(cudaMemcpy(best.data() + best.size() - found, sink.hits, found * sizeof(Hit), cudaMemcpyDeviceToHost));
            std::partial_sort(best.begin(), best.begin() + std::min(keep, best.size()), best.end());
            best.resize(std::min(keep, best.size()));
        }
        counted += found, first = end, batch = std::min(4 * batch, largest_batch);
    }
    fprintf(stderr, "%.3f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count());
    if (!keep) printf("%llu\n", counted);
    for (const Hit &hit : best) printf("%llu\n", hit.number);
}
