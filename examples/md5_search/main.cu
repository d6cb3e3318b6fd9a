// Finds the lower-case key that has a given MD5 digest. The search would take hours, but ends by
// stop_early() at the hit, for which its kernel takes a slice.

#include <device_array.hpp>
#include <example_main.hpp>
#include <md5_search/md5.cuh>

#include <chunked/chunked.cuh>

#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

namespace {

struct test_vector {
  const char* message;
  const char* digest;
};

/// From RFC 1321, appendix A.5.
constexpr test_vector rfc_vectors[] = {
    {"", "d41d8cd98f00b204e9800998ecf8427e"},
    {"a", "0cc175b9c0f1b6a831c399e269772661"},
    {"abc", "900150983cd24fb0d6963f7d28e17f72"},
    {"message digest", "f96b697d7cb7938d525a2f31aaf161d0"},
    {"abcdefghijklmnopqrstuvwxyz", "c3fcd3d76192e4007dfb496cca67e13b"},
    {"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789",
     "d174ab98d277d9f5a5611c2c9f419d9f"},
    {"12345678901234567890123456789012345678901234567890123456789012345678901234567890",
     "57edf4a22be3c955ac49da2e2107b67a"}};

/// Keys are numbered "", "a" to "z", "aa", "ba" and so on. These have up to ten letters.
constexpr std::uint64_t key_count = 146'813'779'479'511;

/// Takes the first letter off a key that is not empty.
__host__ __device__ char take_letter(std::uint64_t& key) {
  const auto letter = static_cast<char>('a' + (key - 1) % 26);
  key = (key - 1) / 26;
  return letter;
}

__global__ void search(md5::hasher hash, md5::digest wanted, std::uint64_t* hit,
                       chunked::slice slice = {}) {
  slice.enter();
  const unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
  // All of the grid is resident, so the keys are tried in about their order. The body changes no
  // local, so it may capture by reference.
  slice.loop(id, key_count, gridDim.x * blockDim.x, [&](std::uint64_t key) {
    unsigned length = 0;
    for (std::uint64_t rest = key; rest != 0; take_letter(rest)) ++length;
    std::uint64_t rest = key;
    if (hash(length, [&](unsigned /*i*/) { return take_letter(rest); }) == wanted) {
      *hit = key;
      slice.stop_early();
    }
  });
}

__global__ void hash_text(md5::hasher hash, const char* text, unsigned length, md5::digest* out) {
  *out = hash(length, [=](unsigned i) { return static_cast<unsigned char>(text[i]); });
}

md5::digest parse(const std::string& hex) {
  md5::digest digest{};
  for (std::size_t i = 0; i < 16; ++i) {
    const auto byte = static_cast<std::uint32_t>(std::stoul(hex.substr(2 * i, 2), nullptr, 16));
    digest.words[i / 4] |= byte << (i % 4 * 8);
  }
  return digest;
}

bool hashes_to(const std::string& message, const char* hex) {
  const example::device_array<char> text({message.c_str(), message.c_str() + message.size() + 1});
  const example::device_array<md5::digest> out(1);
  hash_text<<<1, 1>>>({}, text.data(), static_cast<unsigned>(message.size()), out.data());
  return out.to_vector()[0] == parse(hex);
}

bool finds(const test_vector& wanted) {
  const example::device_array<std::uint64_t> hit(1);
  chunked::options options;
  options.on_progress = chunked::progress_bar("trying keys");
  const chunked::report report =
      chunked_launch({32, 256}, options, search, md5::hasher(), parse(wanted.digest), hit.data());
  if (report.outcome != chunked::outcome::stopped_early) return false;
  std::string key;
  for (std::uint64_t rest = hit.to_vector()[0]; rest != 0;) key += take_letter(rest);
  std::printf("%s is \"%s\", found in %.3f s\n", wanted.digest, key.c_str(),
              report.elapsed.count());
  return key == wanted.message;
}

bool run() {
  for (const test_vector& vector : rfc_vectors) {
    if (!hashes_to(vector.message, vector.digest)) return false;
  }
  return finds(rfc_vectors[0]) && finds(rfc_vectors[1]) && finds(rfc_vectors[2]) &&
         finds({"chunked", "dfab03d14c0c8e9bd80b4d5db07170d3"});
}

}  // namespace

int main() { return example::exit_status(run); }
