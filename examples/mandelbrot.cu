// Renders a deep zoom into the Mandelbrot set: mandelbrot [FILE.png]

#include <device_array.hpp>
#include <example_main.hpp>

#include <chunked/chunked.cuh>

#include <png.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

constexpr unsigned width = 1280;
constexpr unsigned height = 720;
constexpr int limit = 1'000'000;

/// With explicit fma() the host and the device round alike, which the check below needs.
struct orbit {
  double real;
  double imaginary;
  double x = 0;
  double y = 0;
  int steps = 0;

  /// The view is centred on a small copy of the set, 2e-11 across.
  __host__ __device__ static orbit of_pixel(unsigned column, unsigned row) {
    constexpr double pixel = 6e-14;
    return {fma(column - width / 2.0, pixel, -0.7435462267622897),
            fma(height / 2.0 - row, pixel, 0.13194700287506297)};
  }

  [[nodiscard]] __host__ __device__ bool has_ended() const {
    return steps == limit || fma(x, x, y * y) > 4;
  }

  __host__ __device__ void advance() {
    const double next_x = fma(x, x, fma(-y, y, real));
    y = fma(2 * x, y, imaginary);
    x = next_x;
    ++steps;
  }
};

__global__ void render(int* steps) {
  const unsigned column = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned row = blockIdx.y * blockDim.y + threadIdx.y;
  if (column >= width || row >= height) return;
  orbit pixel = orbit::of_pixel(column, row);
  while (!pixel.has_ended()) pixel.advance();
  steps[row * width + column] = pixel.steps;
}

void write_png(const char* path, const std::vector<int>& steps) {
  std::vector<png_byte> pixels;
  for (const int count : steps) {
    for (const double phase : {0.0, 0.6, 1.2}) {
      const double level = count == limit ? 0 : 127 + 127 * std::cos(6 * std::log1p(count) + phase);
      pixels.push_back(static_cast<png_byte>(level));
    }
  }
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = width;
  image.height = height;
  image.format = PNG_FORMAT_RGB;
  if (png_image_write_to_file(&image, path, 0, pixels.data(), 0, nullptr) == 0) {
    throw std::runtime_error(std::string("cannot write ") + path + ": " + image.message);
  }
}

bool run(const char* path) {
  const example::device_array<int> device_steps(std::size_t{width} * height);
  const dim3 block(16, 16);
  const dim3 grid((width + 15) / 16, (height + 15) / 16);
  const chunked::options options{std::chrono::milliseconds(16), chunked::progress_bar("rendering")};
  const chunked::report report =
      chunked_launch({grid, block}, options, render, device_steps.data());
  const std::vector<int> steps = device_steps.to_vector();
  write_png(path, steps);
  std::printf("wrote %s; the longest launch took %.1f ms\n", path,
              report.longest_slice.count() * 1e3);

  for (unsigned index = 0; index < width * height; index += 1999) {
    orbit pixel = orbit::of_pixel(index % width, index / width);
    while (!pixel.has_ended()) pixel.advance();
    if (pixel.steps != steps[index]) return false;
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  return example::exit_status([=] { return run(argc > 1 ? argv[1] : "mandelbrot.png"); });
}
