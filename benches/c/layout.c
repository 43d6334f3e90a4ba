// The number of the best quadratic assignment of 12 items, for symmetric matrices. Usage: layout < distances, flows
#include <limits.h>
#include <omp.h>
#include <stdio.h>

enum { N = 12 };
static int distance[N][N], flow[N][N];

struct walk {
    int at[N], best;
    long long visited, best_number;
};

// Tries each free item at a place. The cost of the places before it is carried along.
static void place(struct walk *walk, int depth, unsigned free, int cost) {
    if (depth == N) {
        if (cost < walk->best) walk->best = cost, walk->best_number = walk->visited;
        walk->visited++;
        return;
    }
    for (unsigned left = free; left; left &= left - 1) {
        const int item = walk->at[depth] = __builtin_ctz(left);
        int more = 0;
        for (int earlier = 0; earlier < depth; earlier++) more += distance[depth][earlier] * flow[item][walk->at[earlier]];
        place(walk, depth + 1, free & ~(1u << item), cost + more);
    }
}

int main(void) {
    for (int cell = 0; cell < 2 * N * N; cell++)
        if (scanf("%d,", &(cell < N * N ? distance : flow)[cell / N % N][cell % N]) != 1) return 2;
    const double began = omp_get_wtime();
    struct walk walks[N * (N - 1)];
#pragma omp parallel for schedule(dynamic)
    for (int start = 0; start < N * (N - 1); start++) {
        const int first = start / (N - 1), second = start % (N - 1) + (start % (N - 1) >= first);
        struct walk walk = {{first, second}, INT_MAX, 0, 0};
        place(&walk, 2, (1 << N) - 1 - (1 << first) - (1 << second), distance[1][0] * flow[second][first]);
        walks[start] = walk;
    }
    int best = 0;
    for (int start = 0; start < N * (N - 1); start++)
        if (walks[start].best < walks[best].best) best = start;
    fprintf(stderr, "%.3f\n", omp_get_wtime() - began);
    printf("%lld\n", best * walks[best].visited + walks[best].best_number);
}
