// A user's functions that share a name with the library's own neither hide it nor lose to it.

#include <chunked/enqueue.cuh>
#include <chunked/launch.cuh>
#include <chunked/slice.cuh>

#include <cstddef>
#include <type_traits>

namespace user {

struct own {};
enum class colour { red };

template <class Slice>
own save_values(Slice slice, const float* values, std::size_t count);
own number_text(colour value);
template <class Param, class Arg>
own to_launch_argument(Arg&& arg);
template <class Slice, class... Args>
own run_kernel(const Args&... args);

template <class Slice>
constexpr bool calls_own = std::is_same_v<decltype(save_values(Slice{}, nullptr, 1)), own>;

static_assert(calls_own<chunked::slice>);
static_assert(calls_own<chunked::compact_slice>);
static_assert(calls_own<decltype(chunked::slice{}.per_warp())>);

void kernel(own first, colour second, chunked::slice slice);

chunked::report launch() { return chunked_launch({1, 1}, kernel, own{}, colour::red); }

template <class Kernel, class... Args>
own enqueue(const chunked::launch_shape& shape, Kernel kernel, Args&&... args);
void unedited(int count);

static_assert(std::is_same_v<decltype(enqueue(chunked::launch_shape{1, 1}, unedited, 1)), own>);
static_assert(std::is_same_v<
              decltype(enqueue(chunked::launch_shape{1, 1}, kernel, own{}, colour::red)), own>);

}  // namespace user

namespace with_directive {

using namespace chunked;

static_assert(std::is_same_v<decltype(enqueue({1, 1}, user::unedited, 1)), queued_job>);

}  // namespace with_directive
