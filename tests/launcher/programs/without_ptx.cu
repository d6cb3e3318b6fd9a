// Built as machine code alone. driver_scenarios.cpp has the same kernel as text.

extern "C" __global__ void churn(float* values, int trips) {
  float x = static_cast<float>(blockIdx.x * blockDim.x + threadIdx.x) / 64;
  for (int i = 0; i < trips; ++i) x = x * x - 1.9F;
  values[blockIdx.x * blockDim.x + threadIdx.x] = x;
}
