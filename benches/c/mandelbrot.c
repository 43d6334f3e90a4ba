// Escape times by a scalar loop, with rows shared among the threads. Usage: mandelbrot SIZE STEPS single|double
// It prints how many pixels never escape, and on standard error the seconds of the loop.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#define ESCAPE(Real) \
    static int escape_##Real(Real c_re, Real c_im, int most) { \
        Real re = 0, im = 0; \
        int step = 0; \
        for (; step <= most && !(re * re + im * im > 4); step++) { \
            const Real next = re * re - im * im + c_re; \
            im = 2 * re * im + c_im; \
            re = next; \
        } \
        return step; \
    }
ESCAPE(float)
ESCAPE(double)

int main(int count, char **arguments) {
    if (count != 4) return 2;
    const int size = atoi(arguments[1]), most = atoi(arguments[2]), is_single = arguments[3][0] == 's';
    int *steps = malloc(sizeof(int) * size * size), inside = 0;
    const double began = omp_get_wtime();
#pragma omp parallel for schedule(dynamic)
    for (int row = 0; row < size; row++)
        for (int column = 0; column < size; column++) {
            const double c_re = -0.75 + 3.0 * ((column + 0.5) / size - 0.5), c_im = -3.0 * ((row + 0.5) / size - 0.5);
            steps[row * size + column] = is_single ? escape_float(c_re, c_im, most) : escape_double(c_re, c_im, most);
        }
    fprintf(stderr, "%.4f s\n", omp_get_wtime() - began);
    for (int pixel = 0; pixel < size * size; pixel++) inside += steps[pixel] > most;
    printf("%d\n", inside);
}
