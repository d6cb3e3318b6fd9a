#include <device/loops/misuse_cases.cuh>
#include <device/loops/reporting_cases.cuh>
#include <device/loops/stress_cases.cuh>
