// What shapes.cu finds in another file under -rdc=true.

namespace unedited {

// NOLINTBEGIN(misc-use-internal-linkage)

__device__ unsigned other_file_table[4] = {2, 3, 5, 7};

__device__ unsigned churn_in_other_file(unsigned x, unsigned steps) {
  x += other_file_table[blockIdx.x % 4];
  for (unsigned i = 0; i < steps; ++i) x = (x ^ (x >> 15U)) * 0x846CA68BU + 1;
  return x;
}

// NOLINTEND(misc-use-internal-linkage)

}  // namespace unedited
