#pragma once

// The whole library.

#ifndef __CUDACC__
#error "<chunked/chunked.cuh> needs a CUDA compiler. In plain C++, include <chunked/chunked.hpp>."
#else
#include <chunked/chunked.hpp>
#include <chunked/enqueue.cuh>
#include <chunked/for_each.cuh>
#include <chunked/launch.cuh>
#include <chunked/slice.cuh>

#include <list>  // Programs may rely on getting it from here.
#endif
