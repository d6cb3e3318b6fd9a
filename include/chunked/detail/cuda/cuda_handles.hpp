#pragma once

#include <chunked/detail/cuda/cuda_api.hpp>

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <type_traits>

// Owners of CUDA's resources.
namespace chunked::detail {

struct free_device {
  cuda_api* cuda{};
  void operator()(void* memory) const noexcept { cuda->free_allocated(memory); }
};

struct free_pinned {
  cuda_api* cuda{};
  void operator()(void* memory) const noexcept { cuda->free_mapped(memory); }
};

struct destroy_handle {
  cuda_api* cuda{};
  void operator()(cudaEvent_t event) const noexcept { cuda->destroy(event); }
  void operator()(cudaStream_t stream) const noexcept { cuda->destroy(stream); }
};

using device_memory = std::unique_ptr<void, free_device>;
using pinned_memory = std::unique_ptr<void, free_pinned>;
using unique_event = std::unique_ptr<std::remove_pointer_t<cudaEvent_t>, destroy_handle>;
using unique_stream = std::unique_ptr<std::remove_pointer_t<cudaStream_t>, destroy_handle>;

inline pinned_memory allocate_mapped(cuda_api& cuda, std::size_t bytes) {
  return {cuda.allocate_mapped(bytes), {&cuda}};
}

inline unique_event make_event(cuda_api& cuda, event_use use) {
  return {cuda.create_event(use), {&cuda}};
}

}  // namespace chunked::detail
