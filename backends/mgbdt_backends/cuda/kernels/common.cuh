// Types and small tools that every kernel uses.

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef long long i64;
typedef unsigned long long u64;

constexpr int WARPS = THREADS / LANES;

#define KERNEL extern "C" __global__ void __launch_bounds__(THREADS)

// Grids have one dimension. Each call takes one coordinate off a block's number.
__device__ inline int take(u32& number, int extent) {
  const int coordinate = number % extent;
  number /= extent;
  return coordinate;
}

__device__ inline int ceil_div(int count, int size) { return (count + size - 1) / size; }

__device__ inline i64 thread_number() { return i64(blockIdx.x) * THREADS + threadIdx.x; }

// Floats of one sign order as these bits do.
__device__ inline u32 magnitude_bits(float value) { return __float_as_uint(value) & 0x7FFFFFFF; }

__device__ inline bool is_nan(float value) { return magnitude_bits(value) > 0x7F800000; }

// 64-bit sums in shared memory. The hardware adds only 32 bits at once, so they are kept in halves.
struct SharedSums {
  u32* low;
  u32* high;

  __device__ void add(int cell, i64 addend) const {
    const u32 part = u32(addend), before = atomicAdd(low + cell, part);
    atomicAdd(high + cell, u32(u64(addend) >> 32) + (before + part < part));
  }
  __device__ i64 get(int cell) const { return i64(u64(high[cell]) << 32 | low[cell]); }
  __device__ void set(int cell, i64 sum) const {
    low[cell] = u32(sum);
    high[cell] = u32(u64(sum) >> 32);
  }
};

__device__ inline void add_globally(i64* sum, i64 addend) { atomicAdd((u64*)sum, u64(addend)); }
