// Turn weights and residuals into fixed-point records. A thread takes one row of one tree.

KERNEL write_records(const Growth job) {
  u32 block = blockIdx.x;
  const int row = take(block, ceil_div(job.n_rows, THREADS)) * THREADS + threadIdx.x;
  const Tree tree{job, int(block)};
  if (row >= job.n_rows) return;
  // A round that samples rows starts with an empty root, which `sample_rows` fills.
  if (row == 0) tree.spans()[1] = {0, job.row_fraction == 1 ? job.n_rows : 0};
  if (row == 0) tree.bounds()[1] = {-1e300, 1e300};
  tree.order(0)[row] = row;

  // Registers can't be indexed by a variable, so each thread has a column of shared memory.
  i64* sums = (i64*)dynamic_shared() + threadIdx.x;
  for (int channel = 1; channel < job.n_channels; channel++) sums[channel * THREADS] = 0;
  const double weight = row_weight(job, row), factor = weight * tree.scale();
  const int* sketch = job.sketch + i64(job.round) * job.n_outputs + tree.first_output();
  const float* residual = tree.residuals(0) + row;
#pragma unroll 8
  for (int output = 0; output < tree.width(); output++, residual += job.n_rows) {
    const i64 term = fixed_point(factor * widen(*residual));
    sums[abs(sketch[output]) * THREADS] += sketch[output] < 0 ? -term : term;
  }
  if (job.weights) tree.records(0)[row] = fixed_point(weight * job.weight_scale);
  for (int channel = 1; channel < job.n_channels; channel++)
    tree.records(channel)[row] = sums[channel * THREADS];
}
