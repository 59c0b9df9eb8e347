// A linear layer's GEMMs on Hopper: TMA and wgmma, persistent and warp-specialised.
//
// Shapes  Those of gemm.cu, with a tensor map for each operand.
// Tile    M x N x K = 128x192x64, 64x192x64 or 64x64x64, on wgmma m64n192k16 or m64n64k16.
// Memory  A ring of as many stages as 227 KB hold. A stage is boxes of 64 x 64 halves under the
//         128-byte swizzle, K-major or MN-major, between a full and an empty mbarrier.
// Grid    At most one block for each multiprocessor, which takes every gridDim.x-th tile.
//
// A block is three warpgroups. One thread of the first is the producer. The other two are consumers
// that take alternate tiles (ping-pong), so that one's epilogue runs under the other's mainloop.
#include "epilogue.cuh"

#include <ptx/sm90.cuh>

template <Format F, Pass P, int TILE_M, int TILE_N> struct HopperGemm {
  static constexpr int TILE_K = 64;           // 128 bytes: the width of the swizzle
  static constexpr int BOX_BYTES = 64 * 128;  // 64 m or n by TILE_K, in either layout
  static constexpr int DOWN = TILE_M / 64, ACROSS = TILE_N / 64;
  static constexpr int STAGE_BYTES = (DOWN + ACROSS) * BOX_BYTES;

  // Shared memory holds the ring, a slab for each consumer warp, and the barriers.
  static constexpr int SLAB_BYTES = 8 * Slab::BYTES, BARRIER_BYTES = 256;
  static constexpr int STAGES = (227 * 1024 - SLAB_BYTES - BARRIER_BYTES) / STAGE_BYTES;
  static constexpr int RING_BYTES = STAGES * STAGE_BYTES;
  static_assert(STAGES >= 3 && 8 * (2 * STAGES + 2) <= BARRIER_BYTES);
  static constexpr Geometry GEOMETRY = {384, 1, RING_BYTES + SLAB_BYTES + BARRIER_BYTES, TILE_M, TILE_N};

  DEVICE static uint32_t stage_a(int stage) { return shared_memory() + stage * STAGE_BYTES; }
  DEVICE static uint32_t stage_b(int stage) { return stage_a(stage) + DOWN * BOX_BYTES; }
  DEVICE static uint32_t barrier(int i) { return stage_a(STAGES) + SLAB_BYTES + 8 * i; }
  DEVICE static uint32_t full(int stage) { return barrier(stage); }
  DEVICE static uint32_t empty(int stage) { return barrier(STAGES + stage); }
  DEVICE static uint32_t turn(int consumer) { return barrier(2 * STAGES + consumer); }

  struct Ring {
    uint32_t stage, parity;

    DEVICE explicit Ring(uint32_t step) : stage(step % STAGES), parity(step / STAGES % 2) {}
    DEVICE void advance() {
      if (++stage == STAGES) stage = 0, parity ^= 1;
    }
  };

  struct Work {
    int row, column, split;
  };

  // The tiles of the whole launch. All have the same number of steps: a weight gradient's last
  // split runs past the end of its tensor maps, into zeros.
  struct Plan {
    int rows, tiles_down, tiles_across, tiles, main_steps, steps;

    DEVICE explicit Plan(const GemmArguments& p) {
      const int batch_rows = load(p.rows), splits = P == WEIGHT_GRADIENT ? p.splits : 1;
      rows = P == WEIGHT_GRADIENT ? p.outputs : batch_rows;
      tiles_down = ceil_div(rows, TILE_M), tiles_across = ceil_div(p.columns, TILE_N);
      tiles = tiles_down * tiles_across * splits;
      main_steps = ceil_div(P == WEIGHT_GRADIENT ? batch_rows : p.pairs[0].k, TILE_K * splits);
      steps = main_steps + ceil_div(p.pairs[1].k, TILE_K);
    }

    DEVICE bool has(int nth) const { return int(blockIdx.x + nth * gridDim.x) < tiles; }

    // This block's nth tile. Columns run fastest, so the activations come from device memory once.
    DEVICE Work work(int nth) const {
      const uint32_t tile = blockIdx.x + nth * gridDim.x, band = tile / tiles_across;
      const uint32_t split = P == WEIGHT_GRADIENT ? band / tiles_down : 0;
      return {int(band - split * tiles_down) * TILE_M, int(tile % tiles_across) * TILE_N, int(split)};
    }
  };

  DEVICE static void run(const HopperGemmArguments& p) {
    const int warp = uniform_warp();
    if (warp == 0 && elect_one()) {
      if (shared_memory() % 1024) trap();  // the swizzle is a function of the address
      tma_prefetch_map(p.a[0]), tma_prefetch_map(p.b[0]);
      for (int s = 0; s < STAGES; s++) barrier_init(full(s), 1), barrier_init(empty(s), 4);
      for (int consumer = 0; consumer < 2; consumer++) barrier_init(turn(consumer), 4);
      fence_barrier_init();
    }
    sync_block();

    if (warp < 4) {
      shrink_registers<24>();
      if (warp == 0 && elect_one()) produce(p);
    } else {
      grow_registers<240>();
      consume(p.gemm, warp - 4);
    }
  }

  // A box is 64 columns wide: the whole tile if it is K-major, or else 64 m or n of it.
  template <Layout L, int BOXES>
  DEVICE static void fetch(uint32_t to, const TensorMap& map, int first, int k, uint32_t barrier) {
    if constexpr (L == K_MAJOR) tma_load(to, map, k, first, barrier);
    else UNROLL for (int i = 0; i < BOXES; i++) tma_load(to + i * BOX_BYTES, map, first + 64 * i, k, barrier);
  }

  // The producer is also the watchdog. The consumers must not trap: ptxas would then hold them to
  // 168 registers whatever they ask for.
  DEVICE static void produce(const HopperGemmArguments& p) {
    const Plan plan(p.gemm);
    Ring ring(0);
    for (int nth = 0; plan.has(nth); nth++) {
      const Work work = plan.work(nth);
      NO_UNROLL for (int step = 0; step < plan.steps; step++, ring.advance()) {
        const int pair = step >= plan.main_steps, s = ring.stage;
        const int k = (step + (work.split - pair) * plan.main_steps) * TILE_K;
        barrier_wait_or_trap(empty(s), ring.parity ^ 1);
        barrier_arrive_expecting(full(s), STAGE_BYTES);
        fetch<A_LAYOUT<P>, DOWN>(stage_a(s), p.a[pair], work.row, k, full(s));
        fetch<B_LAYOUT<P>, ACROSS>(stage_b(s), p.b[pair], work.column, k, full(s));
      }
    }
    NO_UNROLL for (int s = 0; s < STAGES; s++, ring.advance())
      barrier_wait_or_trap(empty(ring.stage), ring.parity ^ 1);  // only as the watchdog
  }

  using Accumulators = float[DOWN][TILE_N / 8][4];

  DEVICE static void pin_all(Accumulators& acc) {
    UNROLL for (int i = 0; i < DOWN * TILE_N / 2; i++)
      pin(acc[i / (TILE_N / 2)][i / 4 % (TILE_N / 8)][i % 4]);
  }

  DEVICE static void consume(const GemmArguments& p, int warp) {
    const Plan plan(p);
    const int consumer = warp / 4;
    const Slab slab{stage_a(STAGES) + warp * Slab::BYTES};
    for (int nth = consumer; plan.has(nth); nth += 2) {
      const Work work = plan.work(nth);
      const int row = work.row + warp % 4 * 16;
      if (lane() < 16 * DOWN)
        UNROLL for (int j = 0; j < ACROSS; j++)
          prefetch_epilogue<P>(p, row + lane() / 16 * 64 + lane() % 16, work.column + 64 * j, plan.rows);

      Accumulators acc = {};
      pin_all(acc);
      // Taking turns also stops a consumer from mistaking an earlier lap of the ring for its own.
      barrier_wait(turn(consumer), (nth / 2 % 2) ^ consumer ^ 1);
      mainloop(acc, Ring(nth * plan.steps), plan.steps, consumer);

      UNROLL for (int i = 0; i < DOWN; i++)
        UNROLL for (int j = 0; j < ACROSS; j++) {
          slab.put(acc[i] + 8 * j);
          sync_warp();
          slab.finish<F, P>(p, row + 64 * i, work.column + 64 * j, plan.rows, work.split);
          sync_warp();
        }
    }
  }

  // A wgmma matrix descriptor, in units of 16 bytes: the address; the leading byte offset, to the next
  // 64 m or n of an MN-major operand; the stride byte offset, to the next 8 stored rows; and the swizzle.
  DEVICE static uint64_t descriptor(uint32_t address) {
    return (address & 0x3ffff) >> 4 | uint64_t(BOX_BYTES >> 4) << 16 | uint64_t(1024 >> 4) << 32 | 1ull << 62;
  }
  // What one k16 step adds to a descriptor.
  template <Layout L> static constexpr int SLICE = (L == MN_MAJOR ? 16 * 128 : 32) >> 4;

  DEVICE static void mainloop(Accumulators& acc, Ring ring, int steps, int consumer) {
    constexpr Layout A = A_LAYOUT<P>, B = B_LAYOUT<P>;
    uint32_t previous = 0;
    NO_UNROLL for (int step = 0; step < steps; step++, ring.advance()) {
      const uint64_t a = descriptor(stage_a(ring.stage)), b = descriptor(stage_b(ring.stage));
      barrier_wait(full(ring.stage), ring.parity);
      wgmma_fence();
      UNROLL for (int k = 0; k < TILE_K / 16; k++)
        UNROLL for (int i = 0; i < DOWN; i++)
          wgmma<F, TILE_N, A == MN_MAJOR, B == MN_MAJOR>(
              acc[i], a + i * (BOX_BYTES >> 4) + k * SLICE<A>, b + k * SLICE<B>);
      wgmma_commit();
      wgmma_wait<1>();  // this step stays in flight; the one before is done with its stage
      if (step > 0 && lane() == 0) barrier_arrive(empty(previous));
      previous = ring.stage;
    }
    if (lane() == 0) barrier_arrive(turn(consumer ^ 1));
    wgmma_wait<0>();
    pin_all(acc);
    if (lane() == 0) barrier_arrive(empty(previous));
  }
};

// 192 divides every width of MiniLM and BERT-base.
template <Format F, Pass P> using LargeHopperGemm = HopperGemm<F, P, 128, 192>;
template <Format F, Pass P> using MediumHopperGemm = HopperGemm<F, P, 64, 192>;
template <Format F, Pass P> using SmallHopperGemm = HopperGemm<F, P, 64, 64>;

KERNEL_OF(hopper_gemm_large_f16, LargeHopperGemm<F16, FORWARD>)
KERNEL_OF(hopper_gemm_medium_f16, MediumHopperGemm<F16, FORWARD>)
KERNEL_OF(hopper_gemm_small_f16, SmallHopperGemm<F16, FORWARD>)
KERNEL_OF(hopper_gemm_large_bf16, LargeHopperGemm<BF16, FORWARD>)
KERNEL_OF(hopper_gemm_medium_bf16, MediumHopperGemm<BF16, FORWARD>)
KERNEL_OF(hopper_gemm_small_bf16, SmallHopperGemm<BF16, FORWARD>)
KERNEL_OF(hopper_input_gradient_large_bf16, LargeHopperGemm<BF16, INPUT_GRADIENT>)
KERNEL_OF(hopper_input_gradient_medium_bf16, MediumHopperGemm<BF16, INPUT_GRADIENT>)
KERNEL_OF(hopper_input_gradient_small_bf16, SmallHopperGemm<BF16, INPUT_GRADIENT>)
KERNEL_OF(hopper_weight_gradient_large_bf16, LargeHopperGemm<BF16, WEIGHT_GRADIENT>)
KERNEL_OF(hopper_weight_gradient_medium_bf16, MediumHopperGemm<BF16, WEIGHT_GRADIENT>)
KERNEL_OF(hopper_weight_gradient_small_bf16, SmallHopperGemm<BF16, WEIGHT_GRADIENT>)
