// What the kernels that grow trees share. They work on one round of a batch of trees.
//
// Nodes are numbered as in a heap: the root is 1, and node i has the children 2i and 2i + 1.
// Channel 0 of a record or a histogram is the weight, and the others sketch the residuals.

struct Growth {
  // The binned inputs.
  const u8* codes;         // [group][row][lane]
  const int* columns;      // [group][lane], or -1.
  const int* places;       // [column]: its group times LANES, plus its lane.
  const int* bin_offsets;  // [group]: where its bins start in a node's histogram.
  int n_rows;
  int n_columns;
  int n_groups;
  int n_bins;  // In all groups together.

  // The plan. Its arrays cover all trees, not only the batch.
  const float* weights;   // [row], or null if all are 1.
  const int* sketch;      // [round][output]: the channel that it adds to, times its sign.
  const i64* noise_keys;  // [round][tree], or null.
  const bool* allowed;    // [round][tree][column], or null.
  const double* monotone;  // [column]: 1, -1 or 0. Null if no column is constrained.
  double learning_rate;
  double l2;
  double min_weight;
  double split_noise;
  double row_fraction;
  double weight_scale;
  int residual_bits;
  int n_channels;
  int max_depth;
  int tree_width;
  int n_trees;
  int n_outputs;

  // The state of all trees.
  float* residuals;  // [output][row]
  u32* largest;      // [round][tree]: the bits of its greatest |residual|.
  int* splits;       // [round][tree][node]: a `Split`.
  float* values;     // [round][tree][leaf][output of the tree]

  // Room for the batch.
  i64* records;      // [tree][channel][row]
  int* order;        // [level % 2][tree][place]: the sampled rows, grouped by node.
  int* spans;        // [tree][node]: a `Span` of `order`.
  i64* histograms;   // [tree][slot][bin][channel][lane]: the sum over this bin and those before.
  i64* candidates;   // [tree][node of the launch][group]: a `Candidate`.
  double* bounds;    // [tree][node, down to full depth]: its `Bounds`, in a monotone tree.
  u16* leaves;       // [tree][row]
  i64* leaf_sums;    // [tree][0 for the weight, then each output][leaf]
  int n_slots;
  int subtracts;     // Whether the larger child's histogram is its parent's less its sibling's.
  int chunk_rows;    // The most rows that one block sums into a histogram.

  // What this launch works on.
  i64 row_key;
  int first_tree;
  int batch_trees;
  int round;
  int level;
  int first_node;
  int n_nodes;
  int first_slot;
  int parent_slot;  // Of the first node's parent.
};

constexpr int MISSING_LEFT = 256;

struct Split {
  int column;  // -1 in a leaf, and below one.
  int rule;    // Codes from 1 to its low byte go left. So does NaN, if it has MISSING_LEFT.
};

struct Candidate {
  double gain;  // 0 if there is no split.
  Split split;
  double middle;  // Of its sides' values, in a monotone tree.

  __device__ bool beats(const Candidate& other) const {
    return gain > other.gain || (gain == other.gain && split.column < other.split.column);
  }
};

// The values that a node of a monotone tree may have, as in the native engine.
struct Bounds {
  double low, high;

  __device__ double clip(double value) const {
    return low > value ? low : value > high ? high : value;
  }
};

struct Span {
  int start, stop;

  __device__ int size() const { return stop - start; }
};

// Some of a node's rows. Node 0 means that the block has nothing to do.
struct Piece {
  int node;
  Span span;
};

__device__ inline i64 fixed_point(double value) { return __double2ll_rn(value); }

// One tree of the batch.
struct Tree {
  const Growth& job;
  int number;  // Within the batch.

  __device__ int size() const { return 1 << job.max_depth; }
  __device__ int first_output() const { return (job.first_tree + number) * job.tree_width; }
  __device__ int width() const { return min(job.tree_width, job.n_outputs - first_output()); }
  // Its place in arrays that start with [round][tree].
  __device__ i64 index() const { return i64(job.round) * job.n_trees + job.first_tree + number; }

  __device__ Split* splits() const { return (Split*)job.splits + index() * size(); }
  __device__ Span* spans() const { return (Span*)job.spans + i64(number) * size(); }
  __device__ Bounds* bounds() const { return (Bounds*)job.bounds + i64(number) * 2 * size(); }
  __device__ u16* leaves() const { return job.leaves + i64(number) * job.n_rows; }
  __device__ float* residuals(int output) const {
    return job.residuals + i64(first_output() + output) * job.n_rows;
  }
  __device__ i64* records(int channel) const {
    return job.records + (i64(number) * job.n_channels + channel) * job.n_rows;
  }
  __device__ int* order(int level) const {
    return job.order + (i64(level % 2) * job.batch_trees + number) * job.n_rows;
  }
  __device__ i64* histogram(int slot, int group) const {
    const i64 first_bin = (i64(number) * job.n_slots + slot) * job.n_bins + job.bin_offsets[group];
    return job.histograms + first_bin * job.n_channels * LANES;
  }
  __device__ int slot(int node) const { return job.first_slot + node - job.first_node; }
  __device__ Candidate* candidates(int node) const {
    const i64 position = i64(number) * job.n_nodes + node - job.first_node;
    return (Candidate*)job.candidates + position * job.n_groups;
  }

  // As `residual_scale` in the native engine's plan.
  __device__ double scale() const {
    int exponent;
    frexp(widen(__uint_as_float(job.largest[index()])), &exponent);
    return ldexp(1.0, job.residual_bits - exponent);
  }

  __device__ bool exists(int node) const { return node == 1 || splits()[node / 2].column >= 0; }

  // Whether an existing node's histogram is summed from its rows.
  __device__ bool is_summed(int node) const {
    if (node == 1 || !job.subtracts) return true;
    return spans()[node].size() + node % 2 <= spans()[node ^ 1].size();
  }

  // Share the launch's nodes among blocks without the host knowing their sizes. Each node has a
  // task for its first `chunk` rows. Then each multiple of `chunk` has a task, for the next chunk
  // to start in the node that holds that place.
  __device__ Piece piece(int task, int chunk) const {
    int node = job.first_node + task, skipped = 0;
    if (task >= job.n_nodes) {
      const int place = (task - job.n_nodes + 1) * chunk;
      for (node = 1; node < 1 << job.level; node = 2 * node + (place >= spans()[2 * node].stop))
        if (splits()[node].column < 0) return {};
      skipped = ceil_div(place - spans()[node].start, chunk) * chunk;
      if (skipped == 0 || node < job.first_node || node >= job.first_node + job.n_nodes) return {};
    }
    if (!exists(node)) return {};
    const Span whole = spans()[node];
    if (skipped > 0 && skipped >= whole.size()) return {};
    const int start = whole.start + skipped;
    return {node, {start, start + min(chunk, whole.stop - start)}};
  }
};

__device__ inline double row_weight(const Growth& job, int row) {
  return job.weights ? widen(job.weights[row]) : 1.0;
}

__device__ inline bool is_sampled(const Growth& job, int row) {
  return job.row_fraction == 1 || uniform(job.row_key, row) < job.row_fraction;
}

__device__ inline bool goes_left(const Growth& job, Split split, int row) {
  const int place = job.places[split.column];
  const int code = job.codes[(i64(place / LANES) * job.n_rows + row) * LANES + place % LANES];
  return code == 0 ? split.rule >= MISSING_LEFT : code <= split.rule % MISSING_LEFT;
}
