// The span selector's softmax over a window's sentences, and its loss.
//
// Shapes  f32 vectors [sentence][hidden] and heads [head][hidden] give [sentence][head].
// Tile    A head for each warp. A sentence belongs to one lane, which alone keeps and rereads its logit.
// Grid    (window).
#include "row.cuh"

DEVICE void span_softmax(const SpanArguments& p) {
  const int first = load(p.offsets + blockIdx.x), end = load(p.offsets + blockIdx.x + 1);
  const int heads = p.heads.labels;
  for (int head = warp(); head < heads; head += ROW_WARPS) {
    const auto each_own = [&](auto visit) {
      for (int s = first + lane(); s < end; s += 32) visit(s * heads + head);
    };
    float max_logit = -INFINITY;
    for (int s = first; s < end; s++) {
      const float z = logit(p.heads, head, Row::read(p.vectors + s * p.columns, p.columns), p.columns);
      max_logit = fmaxf(max_logit, z);
      if ((s - first) % 32 == lane()) store(p.out + s * heads + head, z);
    }

    const auto due = [&](int at) { return p.targets ? load(p.weights + at) * load(p.targets + at) : 0; };
    float sum = 0, all_due = 0;
    each_own([&](int at) { sum += expf(load(p.out + at) - max_logit), all_due += due(at); });
    const float logsumexp = logf(lane_sum(sum));
    all_due = lane_sum(all_due);
    each_own([&](int at) {
      const float log_score = load(p.out + at) - max_logit - logsumexp, score = expf(log_score);
      store(p.out + at, p.targets ? all_due * score - due(at) : score);
      if (p.targets) store(p.losses + at, -due(at) * log_score);
    });
  }
}

KERNEL(span_softmax_f32, WARP_A_ROW, span_softmax)
