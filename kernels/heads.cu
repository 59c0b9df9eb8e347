// Pooling, the sigmoid heads and their loss.
//
// Shapes  Hidden states [token][hidden] in f16 or bf16, to f32 vectors [sentence][hidden], and through
//         heads [label][hidden] to [sentence][label]. The hidden size is at most 1,024.
// Tile    A sentence, whose rows and then labels the eight warps share.
// Grid    Blocks take sentences in turn; for the heads' gradient, (label, strip of 256 columns).
#include "row.cuh"

// The rows of a sentence that its vector is the mean of.
struct Pooled {
  int first, end, sentence_end;

  DEVICE Pooled(const Pooling& pooling, int sentence) {
    const int* offsets = pooling.sentences.offsets;
    first = offsets ? load(offsets + sentence) : sentence;
    sentence_end = offsets ? load(offsets + sentence + 1) : sentence + 1;
    end = pooling.mean ? sentence_end : first + 1;
  }

  DEVICE float share() const { return 1.0f / (end - first); }

  // This warp's part of the vector.
  template <Format F> DEVICE Row part(const Half* hidden, int columns) const {
    Row sum;
    for (int row = first + warp(); row < end; row += ROW_WARPS)
      sum.add_scaled(share(), Row::read<F>(hidden + row * columns, columns));
    return sum;
  }
};

DEVICE float sigmoid(float x) { return 1.0f / (1.0f + expf(-x)); }

template <Format F> DEVICE void score(const ScoreArguments& p) {
  const int sentences = load(p.pooling.sentences.count), columns = p.pooling.columns;
  for (int s = blockIdx.x; s < sentences; s += gridDim.x) {
    const Row vector = Pooled(p.pooling, s).part<F>(p.hidden, columns).block_sum(columns);
    for (int label = warp(); label < p.heads.labels; label += ROW_WARPS) {
      const float z = logit(p.heads, label, vector, columns);
      if (lane() == 0) store(p.scores + s * p.heads.labels + label, sigmoid(z));
    }
  }
}

template <Format F> DEVICE void pool(const PoolArguments& p) {
  const int sentences = load(p.pooling.sentences.count), columns = p.pooling.columns;
  for (int s = blockIdx.x; s < sentences; s += gridDim.x) {
    const Row part = Pooled(p.pooling, s).part<F>(p.hidden, columns);
    part.write_block_sum(p.vectors + s * columns, columns);
  }
}

// Here `vectors` holds gradients, and `hidden` takes them.
DEVICE void pool_backward(const PoolArguments& p) {
  const int sentences = load(p.pooling.sentences.count), columns = p.pooling.columns;
  for (int s = blockIdx.x; s < sentences; s += gridDim.x) {
    const Pooled pooled(p.pooling, s);
    const Row gradient = Row::read(p.vectors + s * columns, columns);
    for (int row = pooled.first + warp(); row < pooled.sentence_end; row += ROW_WARPS) {
      Row spread;
      if (row < pooled.end) spread.add_scaled(pooled.share(), gradient);
      spread.write<BF16>(p.hidden + row * columns, columns);
    }
  }
}

// Leaves a sigmoid's loss and its logit's gradient, and returns the latter.
DEVICE float sigmoid_loss(const HeadsLossArguments& p, int at, float z) {
  const float target = load(p.targets + at), weight = load(p.weights + at);
  const float d_z = weight * (sigmoid(z) - target);
  if (lane() != 0) return d_z;
  store(p.logit_gradients + at, d_z);
  store(p.losses + at, weight * (relu(z) - z * target + log1pf(expf(-fabsf(z)))));
  return d_z;
}

// Each logit's loss and gradient, and each vector's gradient.
DEVICE void heads_loss(const HeadsLossArguments& p) {
  const int sentences = load(p.sentences), columns = p.columns;
  for (int s = blockIdx.x; s < sentences; s += gridDim.x) {
    const Row vector = Row::read(p.vectors + s * columns, columns);
    Row d_vector;
    for (int label = warp(); label < p.heads.labels; label += ROW_WARPS) {
      const int at = s * p.heads.labels + label;
      const float d_z = p.targets ? sigmoid_loss(p, at, logit(p.heads, label, vector, columns))
                                  : load(p.logit_gradients + at);
      d_vector.add_scaled(d_z, Row::read(p.heads.weight + label * columns, columns));
    }
    d_vector.write_block_sum(p.vector_gradients + s * columns, columns);
  }
}

// The sums over sentences of what `heads_loss` left. The grid is (label, strip).
DEVICE void heads_gradient(const HeadsLossArguments& p) {
  const int sentences = load(p.sentences), labels = p.heads.labels, label = blockIdx.x;
  const int column = blockIdx.y * Strip::COLUMNS, columns = p.columns - column;
  Strip d_weight;
  UNROLL_BY_4 for (int s = warp(); s < sentences; s += ROW_WARPS)
    d_weight.add_scaled(load(p.logit_gradients + s * labels + label),
                        Strip::read(p.vectors + s * p.columns + column, columns));
  d_weight.write_block_sum<true>(p.weight_gradient + label * p.columns + column, columns);

  if (column == 0) add_up(p.bias_gradient + label, p.logit_gradients + label, sentences, labels);
  if (column == 0 && label == 0) add_up(p.loss, p.losses, sentences * labels, 1);
}

KERNEL(score_f16, SUMS_ROWS, score<F16>)
KERNEL(score_bf16, SUMS_ROWS, score<BF16>)
KERNEL(pool_f16, SUMS_ROWS, pool<F16>)
KERNEL(pool_bf16, SUMS_ROWS, pool<BF16>)
KERNEL(pool_backward_bf16, WARP_A_ROW, pool_backward)
KERNEL(heads_loss_f32, SUMS_ROWS, heads_loss)
KERNEL(heads_gradient_f32, SUMS_STRIPS, heads_gradient)
