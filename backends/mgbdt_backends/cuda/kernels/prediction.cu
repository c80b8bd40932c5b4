// Add a forest's leaves to outputs, in float32 and in tree order. A block takes LANES rows.
//
// A band is a run of outputs that the same trees add to.

struct Prediction {
  // The arrays of a `Forest`.
  const int* feature;
  const float* threshold;
  const bool* missing_left;
  const int* children;
  const float* values;

  const i64* bands;    // A `Band` for each, and one that marks the end.
  const i64* members;  // Each band's trees in order, as `Member`s.
  int n_bands;

  const float* inputs;  // [row][column]
  float* outputs;       // [row][output]
  int n_rows;
  int n_inputs;
  int n_outputs;
  int is_staged;  // Whether the block's inputs are first copied to shared memory.
};

struct Band {
  i64 first_output, first_member;
};

struct Member {
  i64 root;         // -1 for a tree of one leaf.
  i64 first_value;  // What its first leaf adds to the band's first output.
  i64 width;
};

struct __align__(8) Children {
  int left, right;
};

struct Row {
  const float* inputs;
  int stride;
};

// Each lane's row. In shared memory it has a bank to itself, whichever column it reads.
__device__ inline Row read_row(const Prediction& job, int first_row) {
  const int lane = threadIdx.x % LANES;
  const float* inputs = job.inputs + i64(min(first_row + lane, job.n_rows - 1)) * job.n_inputs;
  if (!job.is_staged) return {inputs, 1};
  float* staged = (float*)dynamic_shared() + lane;
  for (int column = threadIdx.x / LANES; column < job.n_inputs; column += WARPS)
    staged[column * LANES] = inputs[column];
  __syncthreads();
  return {staged, LANES};
}

// Where the values of a row's leaf start.
__device__ inline i64 walk(const Prediction& job, const Member tree, const Row row) {
  int at = tree.root < 0 ? -1 : 0;
  while (at >= 0) {
    const i64 split = tree.root + at;
    const Children children = ((const Children*)job.children)[split];
    const float threshold = job.threshold[split];
    const float value = row.inputs[job.feature[split] * row.stride];
    const bool left = is_nan(value) ? job.missing_left[split] : at_most(value, threshold);
    at = left ? children.left : children.right;
  }
  return tree.first_value + ~at * tree.width;
}

// For many bands of one output. A warp takes a band, and keeps its sums in registers.
KERNEL add_narrow_bands(const Prediction job) {
  const int first_row = blockIdx.x * LANES, number = first_row + threadIdx.x % LANES;
  const Row row = read_row(job, first_row);
  if (number >= job.n_rows) return;
  const Member* members = (const Member*)job.members;
  for (int at = threadIdx.x / LANES; at < job.n_bands; at += WARPS) {
    const Band* band = (const Band*)job.bands + at;
    float* output = job.outputs + i64(number) * job.n_outputs + band->first_output;
    float sum = *output;
    for (i64 member = band[0].first_member; member < band[1].first_member; member++)
      sum = add(sum, job.values[walk(job, members[member], row)]);
    *output = sum;
  }
}

// For any bands. A block takes one: its warps walk some trees, and then its threads add them up.
KERNEL add_bands(const Prediction job) {
  __shared__ i64 reached[WALKED_TREES][LANES];
  u32 block = blockIdx.x;
  const Band* band = (const Band*)job.bands + take(block, job.n_bands);
  const int first_row = block * LANES, width = band[1].first_output - band[0].first_output;
  const int n_cells = min(LANES, job.n_rows - first_row) * width;
  const Row row = read_row(job, first_row);
  float* outputs = job.outputs + i64(first_row) * job.n_outputs + band->first_output;
  for (i64 first = band[0].first_member; first < band[1].first_member; first += WALKED_TREES) {
    const int n_trees = min(i64(WALKED_TREES), band[1].first_member - first);
    for (int tree = threadIdx.x / LANES; tree < n_trees; tree += WARPS)
      reached[tree][threadIdx.x % LANES] = walk(job, ((Member*)job.members)[first + tree], row);
    __syncthreads();
    for (int cell = threadIdx.x; cell < n_cells; cell += THREADS) {
      const int lane = cell / width, offset = cell % width;
      float* output = outputs + i64(lane) * job.n_outputs + offset;
      float sum = *output;
      for (int tree = 0; tree < n_trees; tree++)
        sum = add(sum, job.values[reached[tree][lane] + offset]);
      *output = sum;
    }
    __syncthreads();
  }
}
