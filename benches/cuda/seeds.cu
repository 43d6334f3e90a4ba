// Seeds below 2^LOG whose SplitMix64 output ends in BITS zero bits. Usage: seeds LOG BITS count|list
#include "driver.cuh"

constexpr int THREADS = 256, PER_THREAD = 1024;
constexpr u64 PER_BLOCK = THREADS * PER_THREAD;

template <bool COUNT> __global__ void hunt(u64 first_block, unsigned mask, Sink sink) {
    const u64 first = (first_block + blockIdx.x) * PER_BLOCK + threadIdx.x * PER_THREAD;
    const u64 stirred = first + 0x9E3779B97F4A7C15;
    unsigned found = 0;
#pragma unroll 16
    for (unsigned step = 0; step < PER_THREAD; step++) {
        u64 z = stirred + step;
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
        z = (z ^ z >> 27) * 0x94D049BB133111EB;
        if ((unsigned(z ^ z >> 31) & mask) == 0) {
            if (COUNT) found++;
            else sink.keep(0, first + step);
        }
    }
    if (COUNT) sink.count(found);
}

int main(int, char **arguments) {
    const unsigned mask = (1ull << atoi(arguments[2])) - 1;
    const bool count = arguments[3][0] == 'c';
    sweep((1ull << atoi(arguments[1])) / PER_BLOCK, 1 << 18, count ? 0 : SIZE_MAX, [&](u64 first, u64 end, int, Sink sink) {
        (count ? hunt<true> : hunt<false>)<<<end - first, THREADS>>>(first, mask, sink);
    });
}
