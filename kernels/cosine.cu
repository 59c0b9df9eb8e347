// Sentence-BERT's loss, on the cosines of sentences and queries.
//
// Shapes  f32 vectors [sentence][hidden], the queries first, and targets [sentence][label].
// Tile    A vector, and the eight warps share those that it is compared with.
// Grid    Blocks take vectors in turn.
#include "row.cuh"

// A vector with the reciprocal of its length. As in PyTorch, one of zeros has cosines of 0.
struct Direction {
  Row vector;
  float shrink;

  DEVICE Direction(const float* vectors, int nth, int columns)
      : vector(Row::read(vectors + nth * columns, columns)),
        shrink(1.0f / fmaxf(sqrtf(vector.dot(vector)), 1e-8f)) {}

  DEVICE float cosine(const Direction& other) const {
    return vector.dot(other.vector) * shrink * other.shrink;
  }
};

// A query meets every sentence and a sentence every query, so no two blocks add to one gradient.
DEVICE void cosine_loss(const CosineLossArguments& p) {
  for (int s = blockIdx.x, sentences = load(p.sentences); s < sentences; s += gridDim.x) {
    const Direction own(p.vectors, s, p.columns);
    const bool is_query = s < p.labels;
    const int first = is_query ? p.labels : 0, end = is_query ? sentences : p.labels;
    Row gradient;
    float loss = 0;
    for (int nth = first + warp(); nth < end; nth += ROW_WARPS) {
      const Direction other(p.vectors, nth, p.columns);
      const int at = is_query ? nth * p.labels + s : s * p.labels + nth;
      const float cosine = own.cosine(other), weight = load(p.weights + at);
      const float error = cosine - load(p.targets + at), slope = 2 * weight * error * own.shrink;
      loss += weight * error * error;
      gradient.add_scaled(slope * other.shrink, other.vector);
      gradient.add_scaled(-slope * cosine * own.shrink, own.vector);
    }
    gradient.write_block_sum(p.vector_gradients + s * p.columns, p.columns);
    if (!is_query) continue;
    loss = block_sum(lane() == 0 ? loss : 0);
    if (threadIdx.x == 0) store(p.losses + s, loss);
  }
}

KERNEL(cosine_loss_f32, SUMS_ROWS, cosine_loss)
