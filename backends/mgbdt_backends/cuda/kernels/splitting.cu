// Choose splits from histograms, by the native engine's arithmetic and its rules for ties.

// A node's running totals for one column. The larger child's are a difference.
template <int CHANNELS>
struct Column {
  const i64* summed;
  const i64* parent;  // Null if `summed` is the node's own.

  __device__ i64 at(int bin, int channel) const {
    const int cell = (bin * CHANNELS + channel) * LANES;
    return parent ? parent[cell] - summed[cell] : summed[cell];
  }
};

struct Cut {
  double score;
  double left_weight;
  int rule;
  double middle;

  __device__ bool beats(const Cut& other) const {
    return score > other.score || (score == other.score && rule < other.rule);
  }
};

// What a monotone tree asks of one column's cuts in one node.
struct Limits {
  Bounds bounds;
  double sign;
  double parent;  // The node's own score.
};

struct Bounded {
  double value, score;

  __device__ Bounded(const Growth& job, Bounds bounds, double weight, double total) {
    const double mass = weight + job.l2 * job.weight_scale;
    value = bounds.clip(total / mass);
    score = value * (total + total - mass * value);
  }
};

// In a monotone tree, a cut's score is its gain.
template <int CHANNELS>
__device__ inline void consider(const Growth& job, const i64 (&left)[CHANNELS],
                                const double* totals, const Limits& limits, int rule, Cut& best) {
  const double left_weight = double(left[0]), right_weight = totals[0] - left_weight;
  if (left_weight < job.min_weight || right_weight < job.min_weight) return;
  if (CHANNELS == 2 && job.monotone) {
    const Bounded low(job, limits.bounds, left_weight, double(left[1]));
    const Bounded high(job, limits.bounds, right_weight, totals[1] - double(left[1]));
    const Cut cut{low.score + high.score - limits.parent, left_weight, rule,
                  (low.value + high.value) * 0.5};
    if (limits.sign * (high.value - low.value) >= 0 && cut.beats(best)) best = cut;
    return;
  }
  double left_squares = 0, right_squares = 0;
#pragma unroll
  for (int channel = 1; channel < CHANNELS; channel++) {
    const double sum = double(left[channel]), rest = totals[channel] - sum;
    left_squares += sum * sum;
    right_squares += rest * rest;
  }
  const double penalty = job.l2 * job.weight_scale;
  const double left_mass = left_weight + penalty, right_mass = right_weight + penalty;
  const double score =
      (left_squares * right_mass + right_squares * left_mass) / (left_mass * right_mass);
  const Cut cut{score, left_weight, rule, 0};
  if (cut.beats(best)) best = cut;
}

// Turn a column's best cut into a candidate for the node's split.
__device__ inline Candidate propose(const Tree tree, int node, int column, Cut cut,
                                    const double* totals, const Limits& limits, bool has_gaps) {
  const Growth& job = tree.job;
  double squares = 0;
  for (int channel = 1; channel < job.n_channels; channel++)
    squares += totals[channel] * totals[channel];
  const double parent =
      job.monotone ? fabs(limits.parent) : squares / (totals[0] + job.l2 * job.weight_scale);
  double gain = job.monotone ? cut.score : cut.score - parent;
  if (column < 0 || totals[0] < 2 * job.min_weight || !(gain > ROUNDING * parent)) return {};
  if (job.allowed && !job.allowed[tree.index() * job.n_columns + column]) return {};
  if (job.noise_keys) {
    const double draw = uniform(job.noise_keys[tree.index()], i64(node) * job.n_columns + column);
    gain *= 1 + job.split_noise * (2 * draw - 1);
  }
  // If no NaN came here, it follows the crowd.
  if (!has_gaps && 2 * cut.left_weight > totals[0]) cut.rule += MISSING_LEFT;
  return {gain, {column, cut.rule}, cut.middle};
}

// A block finds the best split of one node in one group. Its warps share the bins.
template <int CHANNELS>
__device__ inline void search(const Growth& job) {
  __shared__ double totals[CHANNELS];
  __shared__ i64 gaps[CHANNELS][LANES];
  __shared__ Cut cuts[WARPS][LANES];
  __shared__ Candidate proposals[LANES];
  u32 block = blockIdx.x;
  const int node = job.first_node + take(block, job.n_nodes), group = take(block, job.n_groups);
  const Tree tree{job, int(block)};
  if (!tree.exists(node) || tree.spans()[node].size() < 2) {
    if (threadIdx.x == 0) tree.candidates(node)[group] = {};
    return;
  }

  const int lane = threadIdx.x % LANES, warp = threadIdx.x / LANES;
  const int n_bins = job.bin_offsets[group + 1] - job.bin_offsets[group];
  i64* own = tree.histogram(tree.slot(node), group) + lane;
  Column<CHANNELS> column{own, nullptr};
  if (!tree.is_summed(node)) {
    column = {tree.histogram(tree.slot(node ^ 1), group) + lane,
              tree.histogram(job.parent_slot + (node - job.first_node) / 2, group) + lane};
  }
  const bool keeps = column.parent && job.level + 1 < job.max_depth;
  for (int channel = warp; channel < CHANNELS; channel += WARPS) {
    gaps[channel][lane] = column.at(0, channel);
    if (keeps) own[channel * LANES] = gaps[channel][lane];
    if (lane == 0) totals[channel] = double(column.at(n_bins - 1, channel));
  }
  __syncthreads();

  const bool has_gaps = gaps[0][lane] != 0;
  const int feature = job.columns[group * LANES + lane];
  Limits limits{};
  if (CHANNELS == 2 && job.monotone) {
    const Bounds bounds = tree.bounds()[node];
    const double parent = Bounded(job, bounds, totals[0], totals[1]).score;
    limits = {bounds, job.monotone[max(feature, 0)], parent};
  }
  Cut best{};
  for (int bin = 1 + warp; bin < n_bins; bin += WARPS) {
    i64 left[CHANNELS];
#pragma unroll
    for (int channel = 0; channel < CHANNELS; channel++) left[channel] = column.at(bin, channel);
#pragma unroll
    for (int channel = 0; channel < CHANNELS; channel++)
      if (keeps) own[(bin * CHANNELS + channel) * LANES] = left[channel];
    if (has_gaps) {
      consider(job, left, totals, limits, MISSING_LEFT + bin, best);
#pragma unroll
      for (int channel = 0; channel < CHANNELS; channel++) left[channel] -= gaps[channel][lane];
    }
    consider(job, left, totals, limits, bin, best);
  }
  cuts[warp][lane] = best;
  __syncthreads();

  if (warp == 0) {
    for (int other = 1; other < WARPS; other++)
      if (cuts[other][lane].beats(best)) best = cuts[other][lane];
    proposals[lane] = propose(tree, node, feature, best, totals, limits, has_gaps);
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    Candidate winner = proposals[0];
    for (int other = 1; other < LANES; other++)
      if (proposals[other].beats(winner)) winner = proposals[other];
    tree.candidates(node)[group] = winner;
  }
}

KERNEL search_2(const Growth job) { search<2>(job); }
KERNEL search_4(const Growth job) { search<4>(job); }
KERNEL search_8(const Growth job) { search<8>(job); }
KERNEL search_16(const Growth job) { search<16>(job); }

// A thread records one node's split. Its children start empty, at the two ends of its span.
KERNEL choose_splits(const Growth job) {
  u32 thread = thread_number();
  const int node = job.first_node + take(thread, job.n_nodes);
  if (int(thread) >= job.batch_trees) return;
  const Tree tree{job, int(thread)};
  Candidate best{0, {-1, 0}, 0};
  for (int group = 0; group < job.n_groups; group++)
    if (tree.candidates(node)[group].beats(best)) best = tree.candidates(node)[group];
  tree.splits()[node] = best.split;
  if (job.monotone) {  // A leaf hands its bounds down too, to the place that holds its value.
    const Bounds own = tree.bounds()[node], below{own.low, best.middle}, above{best.middle, own.high};
    const double sign = best.split.column < 0 ? 0 : job.monotone[best.split.column];
    tree.bounds()[2 * node] = sign > 0 ? below : sign < 0 ? above : own;
    tree.bounds()[2 * node + 1] = sign > 0 ? above : sign < 0 ? below : own;
  }
  if (best.split.column < 0 || job.level + 1 == job.max_depth) return;
  const Span span = tree.spans()[node];
  tree.spans()[2 * node] = {span.start, span.start};
  tree.spans()[2 * node + 1] = {span.stop, span.stop};
}
