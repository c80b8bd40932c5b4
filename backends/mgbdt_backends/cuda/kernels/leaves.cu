// Give grown trees their leaf values, and take those off the residuals.
//
// A leaf is numbered by the place of its leftmost descendant at full depth.

KERNEL find_leaves(const Growth job) {
  u32 block = blockIdx.x;
  const Tree tree{job, take(block, job.batch_trees)};
  const int row = block * THREADS + threadIdx.x;
  if (row >= job.n_rows) return;
  int node = 1;
  while (node < tree.size()) {
    const Split split = tree.splits()[node];
    node = 2 * node + (split.column >= 0 && !goes_left(job, split, row));
  }
  tree.leaves()[row] = node - tree.size();
}

// Term 0 is the weight, and the others are the tree's outputs.
__device__ inline i64* leaf_sums(const Tree tree, int term) {
  return tree.job.leaf_sums + (i64(tree.number) * (1 + tree.job.tree_width) + term) * tree.size();
}

// A block sums one term over one strip of rows.
KERNEL sum_leaves(const Growth job) {
  __shared__ u32 low[MOST_LEAVES], high[MOST_LEAVES];
  u32 block = blockIdx.x;
  const int term = take(block, 1 + job.tree_width);
  const Tree tree{job, take(block, job.batch_trees)};
  if (term > tree.width()) return;
  // Shallow trees leave room for several copies of each sum, so that fewer additions collide.
  const int copies = min(LANES, MOST_LEAVES / tree.size()), copy = threadIdx.x % copies;
  const SharedSums sums{low, high};
  for (int cell = threadIdx.x; cell < copies * tree.size(); cell += THREADS) sums.set(cell, 0);
  __syncthreads();

  const double scale = term ? tree.scale() : job.weight_scale;
  const float* residuals = tree.residuals(max(term - 1, 0));
  const u16* leaves = tree.leaves();
  const int start = block * STRIP_ROWS, stop = min(start + STRIP_ROWS, job.n_rows);
  for (int first = start + threadIdx.x; first < stop; first += ROWS_PER_THREAD * THREADS) {
    // Loads can't move past an atomic, so several are made first.
    i64 terms[ROWS_PER_THREAD];
    int cells[ROWS_PER_THREAD];
#pragma unroll
    for (int at = 0; at < ROWS_PER_THREAD; at++) {
      const int row = min(first + at * THREADS, stop - 1);
      terms[at] = fixed_point(row_weight(job, row) * scale * (term ? widen(residuals[row]) : 1.0));
      cells[at] = leaves[row] * copies + copy;
    }
#pragma unroll
    for (int at = 0; at < ROWS_PER_THREAD; at++) {
      const int row = first + at * THREADS;
      if (row < stop && is_sampled(job, row)) sums.add(cells[at], terms[at]);
    }
  }
  __syncthreads();

  for (int leaf = threadIdx.x; leaf < tree.size(); leaf += THREADS) {
    i64 total = 0;
    for (int at = 0; at < copies; at++) total += sums.get(leaf * copies + (at + leaf) % copies);
    if (total) add_globally(leaf_sums(tree, term) + leaf, total);
  }
}

__device__ inline float* leaf_value(const Tree tree, int leaf, int output) {
  return tree.job.values + (tree.index() * tree.size() + leaf) * tree.job.tree_width + output;
}

KERNEL write_values(const Growth job) {
  u32 thread = thread_number();
  const int output = take(thread, job.tree_width), leaf = take(thread, 1 << job.max_depth);
  if (int(thread) >= job.batch_trees) return;
  const Tree tree{job, int(thread)};
  const i64 weight = leaf_sums(tree, 0)[leaf], total = leaf_sums(tree, 1 + output)[leaf];
  const double mass = double(weight) / job.weight_scale + job.l2;
  double value = job.learning_rate * (double(total) / tree.scale()) / mass;
  if (job.monotone) {
    const double mean = double(total) / (double(weight) + job.l2 * job.weight_scale);
    const double bounded = tree.bounds()[tree.size() + leaf].clip(mean);
    value = job.learning_rate * (bounded * job.weight_scale / tree.scale());
  }
  *leaf_value(tree, leaf, output) = narrow(weight > 0 ? value : 0.0);
}

// Start a round: take the last round's leaves off the residuals, and find the largest that remain.
// A block takes one strip of one output.
KERNEL update_residuals(const Growth job) {
  __shared__ float values[MOST_LEAVES];
  __shared__ u32 block_largest;
  u32 block = blockIdx.x;
  const int output = take(block, job.tree_width);
  const Tree tree{job, take(block, job.batch_trees)};
  if (output >= tree.width()) return;
  if (threadIdx.x == 0) block_largest = 0;
  const i64 round_size = i64(job.n_trees) * tree.size() * job.tree_width;
  for (int leaf = threadIdx.x; job.round > 0 && leaf < tree.size(); leaf += THREADS)
    values[leaf] = *(leaf_value(tree, leaf, output) - round_size);
  __syncthreads();

  float* residuals = tree.residuals(output);
  const u16* leaves = tree.leaves();
  const int start = block * STRIP_ROWS, stop = min(start + STRIP_ROWS, job.n_rows);
  u32 largest = 0;
  for (int first = start + threadIdx.x; first < stop; first += ROWS_PER_THREAD * THREADS) {
    float updated[ROWS_PER_THREAD];
#pragma unroll
    for (int at = 0; at < ROWS_PER_THREAD; at++) {
      const int row = first + at * THREADS;
      updated[at] = row < stop ? residuals[row] : 0;
      if (job.round > 0 && row < stop) updated[at] = subtract(updated[at], values[leaves[row]]);
    }
#pragma unroll
    for (int at = 0; at < ROWS_PER_THREAD; at++) {
      const int row = first + at * THREADS;
      if (job.round > 0 && row < stop) residuals[row] = updated[at];
      largest = max(largest, magnitude_bits(updated[at]));
    }
  }
  atomicMax(&block_largest, largest);
  __syncthreads();
  if (threadIdx.x == 0) atomicMax(job.largest + tree.index(), block_largest);
}
