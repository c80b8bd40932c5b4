// Sum rows' records by bin. A block takes one channel of one group, for one piece of a node.
//
// Each column of a group has a bank of shared memory to itself, and a warp's threads are always on
// different columns. So no two additions collide, however skewed the columns are.

constexpr int CODES_PER_THREAD = 8;
constexpr int THREADS_PER_ROW = LANES / CODES_PER_THREAD;

template <bool COUNTS>
__device__ inline void add_rows(const Tree tree, Span span, int group, int channel,
                                SharedSums sums) {
  const int part = threadIdx.x % THREADS_PER_ROW;
  const int turn = threadIdx.x / THREADS_PER_ROW % CODES_PER_THREAD;
  const u64* codes = (const u64*)tree.job.codes + i64(group) * tree.job.n_rows * THREADS_PER_ROW;
  const int* order = tree.order(tree.job.level);
  const i64* records = tree.records(channel);
  for (int place = span.start + threadIdx.x / THREADS_PER_ROW; place < span.stop;
       place += HISTOGRAM_THREADS / THREADS_PER_ROW) {
    const i64 row = order[place];
    const u64 found = codes[row * THREADS_PER_ROW + part];
    const i64 record = COUNTS ? 0 : records[row];
    // The rows of a warp start on different columns, and go round.
    const u64 turned = found >> 8 * turn | found << (64 - 8 * turn) % 64;
#pragma unroll
    for (int step = 0; step < CODES_PER_THREAD; step++) {
      const int lane = part * CODES_PER_THREAD + (turn + step) % CODES_PER_THREAD;
      const int cell = int(turned >> 8 * step & 255) * LANES + lane;
      if (COUNTS) atomicAdd(sums.low + cell, 1u);
      else sums.add(cell, record);
    }
  }
}

// Write running totals over the bins. They add and subtract as histograms do, and let the search
// look at all bins at once.
__device__ inline void write_running_totals(SharedSums sums, int n_bins, i64 unit, bool is_shared,
                                            i64* target, int stride) {
  const int lane = threadIdx.x % LANES, share = ceil_div(n_bins, HISTOGRAM_THREADS / LANES);
  const int start = threadIdx.x / LANES * share, stop = min(start + share, n_bins);
  i64 running = 0;
  for (int bin = start; bin < stop; bin++) {
    running += sums.get(bin * LANES + lane);
    sums.set(bin * LANES + lane, running);
  }
  __syncthreads();
  if (start >= stop) return;
  i64 before = 0;
  for (int bin = share - 1; bin < start; bin += share) before += sums.get(bin * LANES + lane);
  for (int bin = start; bin < stop; bin++) {
    const i64 total = (before + sums.get(bin * LANES + lane)) * unit;
    if (is_shared) add_globally(target + bin * stride + lane, total);
    else target[bin * stride + lane] = total;
  }
}

// Only newer cards have the shared memory for a third block, which leaves fewer registers for each.
extern "C" __global__ void __launch_bounds__(HISTOGRAM_THREADS, __CUDA_ARCH__ >= 900 ? 3 : 2)
build_histograms(const Growth job) {
  u32 block = blockIdx.x;
  const int channel = take(block, job.n_channels), group = take(block, job.n_groups);
  const Tree tree{job, take(block, job.batch_trees)};
  const Piece piece = tree.piece(block, job.chunk_rows);
  if (!piece.node || !tree.is_summed(piece.node)) return;

  const int n_bins = job.bin_offsets[group + 1] - job.bin_offsets[group];
  u64* cells = (u64*)dynamic_shared();
  for (int cell = threadIdx.x; cell < n_bins * LANES; cell += HISTOGRAM_THREADS) cells[cell] = 0;
  __syncthreads();
  const SharedSums sums{(u32*)cells, (u32*)cells + n_bins * LANES};
  const bool counts = channel == 0 && !job.weights;
  if (counts) add_rows<true>(tree, piece.span, group, channel, sums);
  else add_rows<false>(tree, piece.span, group, channel, sums);
  __syncthreads();
  write_running_totals(sums, n_bins, counts ? fixed_point(job.weight_scale) : 1,
                       tree.spans()[piece.node].size() > job.chunk_rows,
                       tree.histogram(tree.slot(piece.node), group) + channel * LANES,
                       job.n_channels * LANES);
}

// Zero the histograms that several blocks will add to.
KERNEL clear_histograms(const Growth job) {
  u32 block = blockIdx.x;
  const int part = take(block, job.n_channels), group = take(block, job.n_groups);
  const Tree tree{job, take(block, job.batch_trees)};
  const int node = job.first_node + block;
  if (!tree.exists(node) || !tree.is_summed(node)) return;
  if (tree.spans()[node].size() <= job.chunk_rows) return;
  const int n_cells = (job.bin_offsets[group + 1] - job.bin_offsets[group]) * LANES;
  i64* cells = tree.histogram(tree.slot(node), group) + part * n_cells;
  for (int cell = threadIdx.x; cell < n_cells; cell += THREADS) cells[cell] = 0;
}
