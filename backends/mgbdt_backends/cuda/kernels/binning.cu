// Sort a sample of each column, and turn inputs into one-byte codes.

struct Sampling {
  const float* inputs;  // [row][column]
  const i64* sample;    // Row numbers.
  u64* keys;            // [column][sampled row]
  float* values;        // [column][sampled row]
  i64 n_cells;
  int n_sampled;
  int n_columns;
  int first_column;
};

// One radix sort of these keys orders every column at once, with NaN last.
KERNEL write_sort_keys(const Sampling job) {
  const i64 cell = thread_number();
  if (cell >= job.n_cells) return;
  const i64 column = cell / job.n_sampled, row = job.sample[cell % job.n_sampled];
  const float value = job.inputs[row * job.n_columns + job.first_column + column];
  const u32 bits = is_nan(value) ? 0x7FC00000 : __float_as_uint(value);
  job.keys[cell] = u64(column) << 32 | (bits >> 31 ? ~bits : bits | 0x80000000);
}

KERNEL read_sort_keys(const Sampling job) {
  const i64 cell = thread_number();
  if (cell >= job.n_cells) return;
  const u32 key = u32(job.keys[cell]);
  job.values[cell] = __uint_as_float(key >> 31 ? key & 0x7FFFFFFF : ~key);
}

struct Encoding {
  const float* inputs;  // [row][column]
  const float* edges;   // [group][edge][lane]
  const int* columns;   // [group][lane], or -1.
  u8* codes;            // [group][row][lane]
  int n_rows;
  int n_columns;
  int n_groups;
};

// A value's code is 1 plus the number of edges below it. NaN's code is 0.
KERNEL encode(const Encoding job) {
  __shared__ float edges[EDGE_SLOTS * LANES];
  u32 block = blockIdx.x;
  const i64 group = take(block, job.n_groups);
  for (int cell = threadIdx.x; cell < EDGE_SLOTS * LANES; cell += THREADS)
    edges[cell] = job.edges[group * EDGE_SLOTS * LANES + cell];
  __syncthreads();

  const int lane = threadIdx.x % LANES, column = job.columns[group * LANES + lane];
  const int start = block * TILE_ROWS, stop = min(start + TILE_ROWS, job.n_rows);
  for (int row = start + threadIdx.x / LANES; row < stop; row += WARPS) {
    const float value = job.inputs[i64(row) * job.n_columns + max(column, 0)];
    int below = 0;
    for (int stride = EDGE_SLOTS / 2; stride > 0; stride /= 2)
      below += at_most(value, edges[(below + stride - 1) * LANES + lane]) ? 0 : stride;
    job.codes[(group * job.n_rows + row) * LANES + lane] =
        column < 0 || is_nan(value) ? 0 : 1 + below;
  }
}
