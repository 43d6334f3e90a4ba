// Escape times with one thread for each pixel, copied back once at the end. Usage: mandelbrot SIZE STEPS single|double
// It prints how many pixels never escape, and on standard error the seconds of the kernel and the copy.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>

template <typename Real> __global__ void escape(int size, int most, int *steps) {
    const int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column >= size || row >= size) return;
    const Real c_re = -0.75 + 3.0 * ((column + 0.5) / size - 0.5), c_im = -3.0 * ((row + 0.5) / size - 0.5);
    Real re = 0, im = 0;
    int step = 0;
    for (; step <= most && !(re * re + im * im > 4); step++) {
        const Real next = re * re - im * im + c_re;
        im = 2 * re * im + c_im;
        re = next;
    }
    steps[row * size + column] = step;
}

int main(int, char **arguments) {
    const int size = atoi(arguments[1]), most = atoi(arguments[2]);
    const size_t pixels = size_t(size) * size;
    const auto kernel = arguments[3][0] == 's' ? escape<float> : escape<double>;
    int *on_device, *image;
    cudaMalloc(&on_device, pixels * sizeof(int));
    cudaMallocHost(&image, pixels * sizeof(int));
    kernel<<<1, 1>>>(size, 0, on_device);
    cudaDeviceSynchronize();
    const auto began = std::chrono::steady_clock::now();
    kernel<<<dim3((size + 15) / 16, (size + 15) / 16), dim3(16, 16)>>>(size, most, on_device);
    if (cudaError_t error = cudaMemcpy(image, on_device, pixels * sizeof(int), cudaMemcpyDeviceToHost))
        return fprintf(stderr, "%s\n", cudaGetErrorString(error)), 1;
    fprintf(stderr, "%.4f s\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count());
    printf("%td\n", std::count(image, image + pixels, most + 1));
}
