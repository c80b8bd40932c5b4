// Send rows to their nodes. Sums are integers, so the order within a node doesn't matter.

constexpr int ROWS_PER_THREAD = TILE_ROWS / THREADS;
enum Side { LEFT, RIGHT, NEITHER };

// Deal a block's rows out: `left` grows at its stop, and `right` at its start.
__device__ inline void deal(const int (&rows)[ROWS_PER_THREAD],
                            const Side (&sides)[ROWS_PER_THREAD], Span* left, Span* right,
                            int* order) {
  __shared__ int counts[2], starts[2];
  if (threadIdx.x < 2) counts[threadIdx.x] = 0;
  __syncthreads();
  int ranks[ROWS_PER_THREAD];
#pragma unroll
  for (int at = 0; at < ROWS_PER_THREAD; at++) {
    // With a fixed address in each branch, the compiler makes one addition for the whole warp.
    if (sides[at] == LEFT) ranks[at] = atomicAdd(&counts[LEFT], 1);
    if (sides[at] == RIGHT) ranks[at] = atomicAdd(&counts[RIGHT], 1);
  }
  __syncthreads();
  if (threadIdx.x == 0) starts[LEFT] = atomicAdd(&left->stop, counts[LEFT]);
  if (threadIdx.x == LANES && right)
    starts[RIGHT] = atomicAdd(&right->start, -counts[RIGHT]) - counts[RIGHT];
  __syncthreads();
#pragma unroll
  for (int at = 0; at < ROWS_PER_THREAD; at++)
    if (sides[at] != NEITHER) order[starts[sides[at]] + ranks[at]] = rows[at];
}

KERNEL sample_rows(const Growth job) {
  u32 block = blockIdx.x;
  const Tree tree{job, take(block, job.batch_trees)};
  int rows[ROWS_PER_THREAD];
  Side sides[ROWS_PER_THREAD];
#pragma unroll
  for (int at = 0; at < ROWS_PER_THREAD; at++) {
    rows[at] = block * TILE_ROWS + at * THREADS + threadIdx.x;
    sides[at] = rows[at] < job.n_rows && is_sampled(job, rows[at]) ? LEFT : NEITHER;
  }
  deal(rows, sides, tree.spans() + 1, nullptr, tree.order(0));
}

KERNEL partition(const Growth job) {
  u32 block = blockIdx.x;
  const Tree tree{job, take(block, job.batch_trees)};
  const Piece piece = tree.piece(block, TILE_ROWS);
  if (!piece.node) return;
  const Split split = tree.splits()[piece.node];
  if (split.column < 0) return;
  int rows[ROWS_PER_THREAD];
  Side sides[ROWS_PER_THREAD];
#pragma unroll
  for (int at = 0; at < ROWS_PER_THREAD; at++) {
    const int place = piece.span.start + at * THREADS + threadIdx.x;
    sides[at] = NEITHER;
    if (place >= piece.span.stop) continue;
    rows[at] = tree.order(job.level)[place];
    sides[at] = goes_left(job, split, rows[at]) ? LEFT : RIGHT;
  }
  Span* children = tree.spans() + 2 * piece.node;
  deal(rows, sides, children, children + 1, tree.order(job.level + 1));
}
