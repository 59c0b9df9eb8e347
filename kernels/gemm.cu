// A linear layer's GEMMs on mma.sync, for sm_80 and later: forward, input gradient, weight gradient.
//
// Shapes  out[M][N] = epilogue(A B + A' B'), with an optional low-rank second pair. Operands are f16
//         or bf16 in the layouts of epilogue.cuh, accumulators f32. M is any size; N and K are
//         multiples of 8.
// Tile    M x N x K = 128x128x32, 64x128x32 or 64x64x64, on four warps of m16n8k16.
// Memory  A ring of four cp.async stages, XOR-swizzled for ldmatrix (tile.cuh). The epilogue reuses it.
// Grid    (N tile, M tile, split of K). N runs fastest, so the weights stay in L2 and the activations
//         come from device memory once.
//
// Every tile adds along K in the same order, so the choice of tile changes no bit.
#include "epilogue.cuh"

template <Format F, Pass P, int TILE_M, int TILE_N, int TILE_K> struct Gemm {
  // Four warps, each with 16 * SLABS rows of 64 columns.
  static constexpr int THREADS = 128, WARPS_ACROSS = TILE_N / 64;
  static constexpr int SLABS = TILE_M * WARPS_ACROSS / 64, STAGES = 4, SLICES = TILE_K / 16;

  template <Layout L, int EXTENT>
  using Operand = Tile<L == K_MAJOR ? EXTENT : TILE_K, L == K_MAJOR ? TILE_K : EXTENT>;
  using TileA = Operand<A_LAYOUT<P>, TILE_M>;
  using TileB = Operand<B_LAYOUT<P>, TILE_N>;
  static constexpr int STAGE_BYTES = TileA::BYTES + TileB::BYTES, RING_BYTES = STAGES * STAGE_BYTES;
  static_assert(4 * SLABS * Slab::BYTES <= RING_BYTES, "the slabs reuse the ring");
  static_assert(RING_BYTES <= 99 * 1024, "the most that sm_86 and sm_89 give a block");
  static constexpr Geometry GEOMETRY = {THREADS, SLABS == 4 ? 2 : 3, RING_BYTES, TILE_M, TILE_N};

  using Accumulators = float[SLABS][8][4];

  DEVICE static int warp_row() { return warp() / WARPS_ACROSS * 16 * SLABS; }
  DEVICE static int warp_column() { return warp() % WARPS_ACROSS * 64; }

  // The operands of one k16 step.
  struct Slice {
    uint32_t a[SLABS][4], b[4][4];

    DEVICE void read(uint32_t stage, int k) {
      UNROLL for (int i = 0; i < SLABS; i++)
        TileA{stage}.template load_a<A_LAYOUT<P>>(a[i], warp_row() + 16 * i, k);
      UNROLL for (int j = 0; j < 4; j++)
        TileB{stage + TileA::BYTES}.template load_b<B_LAYOUT<P>>(b[j], warp_column() + 16 * j, k);
    }

    DEVICE void multiply(Accumulators& acc) const {
      UNROLL for (int j = 0; j < 8; j++)
        UNROLL for (int i = 0; i < SLABS; i++)
          mma<F>(acc[i][j], a[i], b[j / 2][j % 2 * 2], b[j / 2][j % 2 * 2 + 1]);
    }
  };

  // Fetches, from k on, rows or columns `first`.. of an operand that has `extent` of them.
  template <Layout L, class OperandTile>
  DEVICE static void fetch(OperandTile tile, const Half* data, int first, int extent, int k, int end) {
    if constexpr (L == K_MAJOR)
      tile.template fetch<THREADS>(data + first * end + k, end, extent - first, end - k);
    else
      tile.template fetch<THREADS>(data + k * extent + first, extent, end - k, extent - first);
  }

  // Two pipelines: copies run STAGES - 1 steps ahead of the tensor cores, and ldmatrix one slice.
  DEVICE static void mainloop(Accumulators& acc, const OperandPair& pair, KRange range, int rows, int columns) {
    const auto stage = [](uint32_t step) { return shared_memory() + step % STAGES * STAGE_BYTES; };
    const auto fetch_step = [&](int step) {
      const int k = range.first + step * TILE_K;
      const uint32_t a = stage(step), b = a + TileA::BYTES;
      fetch<A_LAYOUT<P>>(TileA{a}, pair.a, blockIdx.y * TILE_M, rows, k, range.end);
      fetch<B_LAYOUT<P>>(TileB{b}, pair.b, blockIdx.x * TILE_N, columns, k, range.end);
      commit_copies();
    };

    UNROLL for (int step = 0; step < STAGES - 1; step++) fetch_step(step);
    wait_for_copies<STAGES - 2>();
    sync_block();
    Slice slices[2];
    slices[0].read(stage(0), 0);

    const int steps = ceil_div(range.end - range.first, TILE_K);
    NO_UNROLL for (int step = 0; step < steps; step++) {
      UNROLL for (int s = 0; s < SLICES; s++) {
        if (s == SLICES - 1) {
          wait_for_copies<STAGES - 2>();
          sync_block();  // the next stage has landed, and every warp has read this one
        }
        slices[(s + 1) % 2].read(stage(step + (s + 1) / SLICES), (s + 1) % SLICES * 16);
        if (s == 0) fetch_step(step + STAGES - 1);
        slices[s % 2].multiply(acc);
      }
    }
    wait_for_copies<0>();
    sync_block();  // the ring is free
  }

  DEVICE static void run(const GemmArguments& p) {
    const int batch_rows = load(p.rows), rows = P == WEIGHT_GRADIENT ? p.outputs : batch_rows;
    if (int(blockIdx.y) * TILE_M >= rows) return;
    const int row = blockIdx.y * TILE_M + warp_row(), column = blockIdx.x * TILE_N + warp_column();
    for (int r = lane(); r < 16 * SLABS; r += 32) prefetch_epilogue<P>(p, row + r, column, rows);

    Accumulators acc = {};
    const int pairs = p.pairs[1].k ? 2 : 1;
    NO_UNROLL for (int t = 0; t < pairs; t++)
      mainloop(acc, p.pairs[t], k_range<P>(p, t, batch_rows, blockIdx.z), rows, p.columns);

    const auto slab = [](int i) { return Slab{shared_memory() + (warp() * SLABS + i) * Slab::BYTES}; };
    UNROLL for (int i = 0; i < SLABS; i++) slab(i).put(acc[i]);
    sync_warp();
    NO_UNROLL for (int i = 0; i < SLABS; i++)
      slab(i).template finish<F, P>(p, row + 16 * i, column, rows, blockIdx.z);
  }
};

template <Format F, Pass P> using LargeGemm = Gemm<F, P, 128, 128, 32>;
template <Format F, Pass P> using MediumGemm = Gemm<F, P, 64, 128, 32>;
template <Format F, Pass P> using SmallGemm = Gemm<F, P, 64, 64, 64>;

KERNEL_OF(gemm_large_f16, LargeGemm<F16, FORWARD>)
KERNEL_OF(gemm_medium_f16, MediumGemm<F16, FORWARD>)
KERNEL_OF(gemm_small_f16, SmallGemm<F16, FORWARD>)
KERNEL_OF(gemm_large_bf16, LargeGemm<BF16, FORWARD>)
KERNEL_OF(gemm_medium_bf16, MediumGemm<BF16, FORWARD>)
KERNEL_OF(gemm_small_bf16, SmallGemm<BF16, FORWARD>)
KERNEL_OF(input_gradient_large_bf16, LargeGemm<BF16, INPUT_GRADIENT>)
KERNEL_OF(input_gradient_medium_bf16, MediumGemm<BF16, INPUT_GRADIENT>)
KERNEL_OF(input_gradient_small_bf16, SmallGemm<BF16, INPUT_GRADIENT>)
KERNEL_OF(weight_gradient_large_bf16, LargeGemm<BF16, WEIGHT_GRADIENT>)
KERNEL_OF(weight_gradient_medium_bf16, MediumGemm<BF16, WEIGHT_GRADIENT>)
KERNEL_OF(weight_gradient_small_bf16, SmallGemm<BF16, WEIGHT_GRADIENT>)
