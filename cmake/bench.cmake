# cmake -P cmake/bench.cmake: builds the comparison in build/, runs it and prints its summary.
# The full table goes to build/bench/comparison.md, and every run's figures to comparison.json there.

cmake_minimum_required(VERSION 3.25)
include("${CMAKE_CURRENT_LIST_DIR}/build_steps.cmake")

build(comparison "cuda;benchmark;zlib" -DCHUNKED_BUILD_BENCHMARKS=ON)
run("${build_dir}/bench/${config_folder}comparison" --benchmark_repetitions=3
    "--benchmark_out=${build_dir}/bench/comparison.json" "--table=${build_dir}/bench/comparison.md")
