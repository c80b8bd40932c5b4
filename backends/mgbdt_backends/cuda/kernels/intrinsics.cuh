// All that only NVIDIA's compiler understands, beyond CUDA's own keywords and atomics.
//
// CuPy compiles with flush-to-zero, which would misroute rows at a denormal threshold. So kernels
// touch float32 numbers only through these instructions, which that option doesn't alter.

__device__ inline bool at_most(float a, float b) {
  int answer;
  asm("{ .reg .pred p; setp.le.f32 p, %1, %2; selp.s32 %0, 1, 0, p; }"
      : "=r"(answer) : "f"(a), "f"(b));
  return answer;
}

__device__ inline float add(float a, float b) {
  float sum;
  asm("add.rn.f32 %0, %1, %2;" : "=f"(sum) : "f"(a), "f"(b));
  return sum;
}

__device__ inline float subtract(float a, float b) {
  float difference;
  asm("sub.rn.f32 %0, %1, %2;" : "=f"(difference) : "f"(a), "f"(b));
  return difference;
}

__device__ inline double widen(float value) {
  double wide;
  asm("cvt.f64.f32 %0, %1;" : "=d"(wide) : "f"(value));
  return wide;
}

__device__ inline float narrow(double value) {
  float rounded;
  asm("cvt.rn.f32.f64 %0, %1;" : "=f"(rounded) : "d"(value));
  return rounded;
}

// The shared memory that the launch asked for.
__device__ inline void* dynamic_shared() {
  extern __shared__ __align__(16) unsigned char bytes[];
  return bytes;
}
