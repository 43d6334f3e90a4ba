// Four pieces of armour within a weight. Usage: armor LIMIT KEEP < lines of "slot weight poise", weights in tenths
#include "driver.cuh"

constexpr int THREADS = 128, PER_THREAD = 8, TILE = 256, CHUNK = 4096;
struct alignas(8) Pair { int weight, poise; };
constexpr Pair TOO_HEAVY{1 << 28, 0};

// Both halves of an outfit are joined beforehand, so that a candidate costs one comparison for each limit.
template <bool COUNT>
__global__ void __launch_bounds__(THREADS)
    dress(const Pair *upper, const Pair *lower, unsigned lowers, unsigned first, unsigned end, int limit, int bar, Sink sink) {
    __shared__ Pair tile[TILE];
    const unsigned mine = first + (blockIdx.x * THREADS + threadIdx.x) * PER_THREAD, last = min(lowers, (blockIdx.y + 1) * CHUNK);
    int spare[PER_THREAD], needed[PER_THREAD];
    unsigned found[PER_THREAD] = {};
#pragma unroll
    for (int k = 0; k < PER_THREAD; k++) {
        const Pair pair = mine + k < end ? upper[mine + k] : Pair{1 << 28, 0};
        spare[k] = limit - pair.weight, needed[k] = -min(bar, 1 << 28) - pair.poise;
    }
    for (unsigned start = blockIdx.y * CHUNK; start < last; start += TILE) {
        __syncthreads();
        for (int j = threadIdx.x; j < TILE; j += THREADS) tile[j] = lower[start + j];
        __syncthreads();
#pragma unroll 8
        for (int j = 0; j < TILE; j++) {
            const Pair pair = tile[j];
            bool any = false;
#pragma unroll
            for (int k = 0; k < PER_THREAD; k++) {
                if (COUNT) found[k] += pair.weight <= spare[k];
                else any |= (pair.weight <= spare[k]) & (pair.poise > needed[k]);
            }
            if (any)
#pragma unroll
                for (int k = 0; k < PER_THREAD; k++)
                    if (pair.weight <= spare[k] && pair.poise > needed[k])
                        sink.keep(-upper[mine + k].poise - pair.poise, u64(mine + k) * lowers + start + j);
        }
    }
    for (int k = 1; k < PER_THREAD; k++) found[0] += found[k];
    if (COUNT) sink.count(found[0]);
}

std::vector<Pair> joined(const std::vector<Pair> &slow, const std::vector<Pair> &fast) {
    std::vector<Pair> pairs;
    for (Pair a : slow)
        for (Pair b : fast) pairs.push_back({a.weight + b.weight, a.poise + b.poise});
    return pairs;
}

int main(int, char **arguments) {
    const int limit = atoi(arguments[1]), keep = atoi(arguments[2]);
    std::vector<Pair> slots[4];
    for (int slot, weight, poise; scanf("%d %d %d", &slot, &weight, &poise) == 3;) slots[slot].push_back({weight, poise});
    auto uppers = joined(slots[0], slots[1]), lowers = joined(slots[2], slots[3]);
    const unsigned count = lowers.size();
    lowers.resize(count + TILE, TOO_HEAVY);
    const Pair *upper = on_device(uppers), *lower = on_device(lowers);
    // Without a bar even one upper half would overflow a batch, so the host finds one from the first.
    int floor = INT_MAX;
    if (keep) {
        std::vector<int> costs;
        for (unsigned j = 0; j < count; j++)
            if (uppers[0].weight + lowers[j].weight <= limit) costs.push_back(-uppers[0].poise - lowers[j].poise);
        std::nth_element(costs.begin(), costs.begin() + keep, costs.end());
        floor = costs[keep] + 1;
    }
    sweep(uppers.size(), 1 << 17, keep, [&](u64 first, u64 end, int bar, Sink sink) {
        const dim3 blocks((end - first + THREADS * PER_THREAD - 1) / (THREADS * PER_THREAD), (count + CHUNK - 1) / CHUNK);
        (keep ? dress<false> : dress<true>)<<<blocks, THREADS>>>(upper, lower, count, first, end, limit, std::min(bar, floor), sink);
    });
}
