#include <device/loops/barrier_shapes.cuh>
#include <device/loops/control_flow_shapes.cuh>
#include <device/loops/state_shapes.cuh>
