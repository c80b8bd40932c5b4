// Runs CUDA kernels on the CPU, one block at a time.
//
// Each thread that reaches a barrier gets a stack of its own and waits there for the others.
// Between barriers, threads run in an order that changes from block to block, and dynamic shared
// memory starts as rubbish. So a missing barrier or a read of unwritten memory changes the result.

#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

#define __global__
#define __device__
#define __shared__ static
#define __launch_bounds__(...)
#define __align__(n) alignas(n)

using std::abs, std::frexp, std::ldexp, std::max, std::min;

static struct { unsigned x; } threadIdx, blockIdx;

template <class T> T atomicAdd(T* at, T addend) {
  const T before = *at;
  *at += addend;
  return before;
}
inline void atomicMax(unsigned* at, unsigned value) { *at = max(*at, value); }
inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
inline long long __double2ll_rn(double value) { return std::llrint(value); }

// What intrinsics.cuh writes in PTX.
inline bool at_most(float a, float b) { return a <= b; }
inline float add(float a, float b) { return a + b; }
inline float subtract(float a, float b) { return a - b; }
inline double widen(float value) { return value; }
inline float narrow(double value) { return value; }

namespace shim {

enum Status { DONE, WRONG_ARGUMENT_SIZE, DIVERGENT_BARRIER, SHARED_OVERRUN };
constexpr unsigned MOST_THREADS = 1024, STACK_BYTES = 33 * 1024 + 64, GUARD_BYTES = 1024;
constexpr unsigned char RUBBISH = 0xA7;

struct Fiber {
  jmp_buf context;
  unsigned thread;
  bool exists;
  alignas(64) char stack[STACK_BYTES];
};

alignas(16) static unsigned char shared[(1 << 16) + GUARD_BYTES];
static Fiber fibers[MOST_THREADS], *running;
static std::vector<Fiber*> waiting, resuming;
static jmp_buf scheduler;
static void (*run_thread)();
static unsigned n_threads, n_started, n_finished, stride, shift;

[[gnu::noinline]] static void yield() {
  if (!_setjmp(running->context)) _longjmp(scheduler, 1);
}

// A fiber runs one thread after another, until one stops at a barrier.
static void work() {
  for (;; yield()) {
    while (n_started < n_threads) {
      threadIdx.x = running->thread = (n_started++ * stride + shift) & (n_threads - 1);
      run_thread();
      n_finished++;
    }
  }
}

[[gnu::noinline]] static void resume(Fiber* fiber) {
  running = fiber;
  threadIdx.x = fiber->thread;
  if (_setjmp(scheduler)) return;
  if (fiber->exists) _longjmp(fiber->context, 1);
  // Only a fiber's start goes through ucontext, which makes a system call for each switch.
  ucontext_t start;
  getcontext(&start);
  start.uc_stack = {.ss_sp = fiber->stack, .ss_size = STACK_BYTES};
  makecontext(&start, work, 0);
  fiber->exists = true;
  setcontext(&start);
}

static Status run_block(unsigned shared_bytes) {
  std::memset(shared, RUBBISH, shared_bytes + GUARD_BYTES);
  static unsigned draw = 1;
  draw = draw * 1664525 + 1013904223;
  stride = draw >> 20 | 1, shift = draw >> 10;
  n_started = n_finished = 0;
  for (Fiber* fiber = fibers; n_started < n_threads; fiber++) resume(fiber);
  while (!waiting.empty()) {
    resuming.assign(waiting.rbegin(), waiting.rend());
    waiting.clear();
    if (n_finished > 0) {
      for (Fiber* fiber : resuming) fiber->exists = false;
      return DIVERGENT_BARRIER;
    }
    for (Fiber* fiber : resuming) resume(fiber);
  }
  const unsigned char* guard = shared + shared_bytes;
  const bool is_intact = guard[0] == RUBBISH && !std::memcmp(guard, guard + 1, GUARD_BYTES - 1);
  return is_intact ? DONE : SHARED_OVERRUN;
}

// `threads` must be a power of two.
template <auto kernel, class Job>
Status launch(void (*)(Job), const void* argument, unsigned size, unsigned blocks, unsigned threads,
              unsigned shared_bytes) {
  static Job job;
  if (size != sizeof job) return WRONG_ARGUMENT_SIZE;
  std::memcpy(&job, argument, size);
  run_thread = [] { kernel(job); };
  n_threads = threads;
  static bool is_backwards;
  is_backwards = !is_backwards;
  for (unsigned block = 0; block < blocks; block++) {
    blockIdx.x = is_backwards ? blocks - 1 - block : block;
    if (const Status status = run_block(shared_bytes)) return status;
  }
  return DONE;
}

}  // namespace shim

inline void* dynamic_shared() { return shim::shared; }

inline void __syncthreads() {
  shim::waiting.push_back(shim::running);
  shim::yield();
}

#define LAUNCHER(kernel)                                                                \
  extern "C" [[gnu::visibility("default")]] int launch_##kernel(                        \
      const void* argument, unsigned size, unsigned blocks, unsigned threads,           \
      unsigned shared_bytes) {                                                          \
    return shim::launch<kernel>(kernel, argument, size, blocks, threads, shared_bytes); \
  }
