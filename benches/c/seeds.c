// Counts the seeds below 2^LOG whose SplitMix64 output ends in 16 zero bits. Usage: seeds LOG
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments) {
    if (count != 2) return 2;
    const uint64_t end = 1ull << atoi(arguments[1]);
    const double began = omp_get_wtime();
    uint64_t found = 0;
#pragma omp parallel for reduction(+ : found)
    for (uint64_t seed = 0; seed < end; seed++) {
        uint64_t z = seed + 0x9E3779B97F4A7C15;
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
        z = (z ^ z >> 27) * 0x94D049BB133111EB;
        found += ((z ^ z >> 31) & 0xFFFF) == 0;
    }
    fprintf(stderr, "%.3f\n", omp_get_wtime() - began);
    printf("%llu\n", (unsigned long long)found);
}
