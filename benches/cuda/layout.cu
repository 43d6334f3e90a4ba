// Quadratic assignment of 16 items with symmetric matrices, over the first LEADS choices of the first place.
// Usage: layout LEADS KEEP < the distances, then the flows
#include "driver.cuh"

constexpr int N = 16, FREE = 5, FIXED = N - FREE, ORDERS = 120, THREADS = 128;
__constant__ int distance[N][N];

struct Hoisted {
    int item_at[FREE][FREE];  // what a free item costs at a free place, against the fixed ones
    int between[FREE][FREE];  // the flow between two free items
    int apart[FREE][FREE];    // the distance between two free places
};

// Visits the orders of the free items lexicographically. PLACED holds those placed so far, four bits each.
template <int DEPTH, unsigned PLACED, unsigned USED, int ITEM = 0, class Visit>
__device__ __forceinline__ void orders(const Hoisted &h, int cost, Visit &visit) {
    if constexpr (DEPTH == FREE) {
        visit(cost);
    } else if constexpr (ITEM < FREE) {
        if constexpr (!(USED >> ITEM & 1)) {
            int more = cost + h.item_at[DEPTH][ITEM];
#pragma unroll
            for (int place = 0; place < DEPTH; place++) {
                const int other = PLACED >> 4 * place & 15;
                more += h.apart[place][DEPTH] * h.between[min(other, ITEM)][max(other, ITEM)];
            }
            orders<DEPTH + 1, PLACED | ITEM << 4 * DEPTH, USED | 1 << ITEM>(h, more, visit);
        }
        orders<DEPTH, PLACED, USED, ITEM + 1>(h, cost, visit);
    }
}

__global__ void __launch_bounds__(THREADS) assign(const int *flows, u64 first, u64 end, int bar, Sink sink) {
    __shared__ int flow[N][N];
    for (int cell = threadIdx.x; cell < N * N; cell += THREADS) flow[cell / N][cell % N] = 2 * flows[cell];
    __syncthreads();
    const u64 prefix = first + u64(blockIdx.x) * THREADS + threadIdx.x;
    if (prefix >= end) return;
    int at[N];
    unsigned upper = prefix / (6 * 7 * 8 * 9 * 10 * 11), lower = prefix % (6 * 7 * 8 * 9 * 10 * 11);
#pragma unroll
    for (int place = FIXED - 1; place >= 0; place--) {
        unsigned &rest = place >= 5 ? lower : upper;
        at[place] = rest % (N - place), rest /= N - place;
    }
    u64 left = 0xFEDCBA9876543210;
#pragma unroll
    for (int place = 0; place < N; place++) {
        const int shift = place < FIXED ? 4 * at[place] : 0;
        const u64 below = (1ull << shift) - 1;
        at[place] = left >> shift & 15, left = (left & below) | (left >> 4 & ~below);
    }
    Hoisted h{};
    int fixed_cost = 0;
#pragma unroll
    for (int a = 0; a < N; a++)
#pragma unroll
        for (int b = a + 1; b < N; b++) {
            const int amount = flow[at[a]][at[b]];
            if (b < FIXED) fixed_cost += distance[a][b] * amount;
            else if (a >= FIXED) h.between[a - FIXED][b - FIXED] = amount, h.apart[a - FIXED][b - FIXED] = distance[a][b];
            else
#pragma unroll
                for (int place = 0; place < FREE; place++) h.item_at[place][b - FIXED] += distance[a][FIXED + place] * amount;
        }
    int least = INT_MAX;
    auto lowest = [&](int cost) { least = min(least, cost); };
    orders<0, 0, 0>(h, fixed_cost, lowest);
    if (least >= bar) return;
    // This is rare. The barrier to the optimiser keeps it from holding all the costs of the first pass in registers.
    asm volatile("" : "+r"(fixed_cost));
    u64 number = prefix * ORDERS;
    auto keep = [&](int cost) {
        if (cost < bar) sink.keep(cost, number);
        number++;
    };
    orders<0, 0, 0>(h, fixed_cost, keep);
}

int main(int, char **arguments) {
    std::vector<int> distances(N * N), flows(N * N);
    for (auto *matrix : {&distances, &flows})
        for (int &cell : *matrix)
            if (scanf("%d,", &cell) != 1) return 2;
    must(cudaMemcpyToSymbol(distance, distances.data(), sizeof distance));
    const int *flow = on_device(flows);
    u64 prefixes = atoi(arguments[1]);
    for (int place = 1; place < FIXED; place++) prefixes *= N - place;
    sweep(prefixes, 1 << 29, atoi(arguments[2]), [&](u64 first, u64 end, int bar, Sink sink) {
        assign<<<(end - first + THREADS - 1) / THREADS, THREADS>>>(flow, first, end, bar, sink);
    });
}
