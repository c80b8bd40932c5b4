// Keyed randomness, with the same bits as `mgbdt.runtime.random`.

__device__ inline u64 mix(u64 key, u64 counter) {
  u64 bits = key + (counter + 1) * 0x9E3779B97F4A7C15ull;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ull;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBull;
  return bits ^ (bits >> 31);
}

__device__ inline double uniform(u64 key, u64 counter) {
  return double(i64(mix(key, counter) >> 11)) * 0x1p-53;
}

struct Noise {
  const float* table;
  float* noise;  // [row][column]
  u64 key;
  i64 first_row;
  i64 n_cells;
  int n_columns;
};

KERNEL fill_normal(const Noise job) {
  const i64 cell = thread_number();
  if (cell >= job.n_cells) return;
  const int column = cell % job.n_columns;
  const u64 row_key = mix(job.key, job.first_row + cell / job.n_columns);
  const u64 bits = mix(row_key, column / NORMALS_PER_HASH) >> 16 * (column % NORMALS_PER_HASH);
  job.noise[cell] = job.table[bits % (1 << NORMAL_BITS)];
}
