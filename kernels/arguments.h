// What crosses from the host to a kernel: one plain struct a launch.
// crates/backend/src/cuda/arguments.rs holds the same structs, and a test compares the two layouts.
//
// Sizes that differ from batch to batch come by pointer, so that a captured graph serves them all.
#pragma once
#include <stdint.h>

// The bits of an f16 or a bf16. Every row of them is a multiple of 16 bytes.
using Half = uint16_t;

// How a kernel is launched.
struct Geometry {
  int threads;
  int blocks_per_sm;  // which caps the registers
  int shared_bytes;
  int rows, columns;  // of the tile that a block takes
};

// What the host reads from the symbol `<kernel>_signature`.
struct Signature {
  Geometry geometry;
  int argument_bytes;
};

// Off when `cutoff` is 0.
struct DropoutMask {
  uint32_t key, cutoff;
  float kept;  // 1 / (1 - rate)
};

// Range i is offsets[i]..offsets[i + 1].
struct Ranges {
  const int* count;
  const int* offsets;
};

// Some columns of a row-major tensor.
struct Strided {
  Half* data;
  int pitch;
};

struct NormWeights {
  const float* scale;
  const float* shift;
  float epsilon;
};

struct EmbedArguments {
  const int* rows;
  const int* ids[3];  // words, positions, segments
  const float* tables[3];  // the last is optional
  NormWeights norm;
  Half* sum;  // optional
  Half* out;
  int columns;
};

struct TableGradientArguments {
  Ranges groups;        // of `tokens`, one for each entry that was looked up
  const int* tokens;  // sorted by id
  const int* ids;
  const Half* gradient;
  float* table_gradient;
  int columns;
};

struct AppendKvArguments {
  const int* rows;
  Strided keys_and_values;
  const int* entries;  // one for each row
  Strided cache;
};

struct DecodeAttentionArguments {
  const int* rows;
  Strided queries;
  const int* lists;  // each row's start and end in this same list, then the entries
  Strided cache;
  Half* out;
  int head_size;
};

struct LogitsArguments {
  const int* rows;
  const Half* logits;
  float* out;
  int columns;
};

struct TokenLossArguments {
  const int* rows;
  Half* logits;  // which become their gradient
  const int* targets;
  float* losses;
  int columns;
  float weight;
};

struct NormArguments {
  const int* rows;
  const Half* input;
  NormWeights norm;
  Half* out;
  int columns;
};

struct NormBackwardArguments {
  NormArguments forward;  // `out` takes the input's gradient
  const Half* gradient;
  float* partial_sums;  // optional: [scale or shift][block][column]
};

struct ElementwiseArguments {
  const int* rows;
  const Half* input;
  Half* out;
  DropoutMask mask;
  int columns;
};

struct SumRowsArguments {
  const int* rows;
  const Half* input;
  float* partial_sums;  // [block][column]
  int columns;
};

struct AddPartialsArguments {
  const float* partial_sums;  // [part][column]
  float* total;
  int parts, columns;
};

struct OperandPair {
  const Half* a;
  const Half* b;
  int k;  // 0 for no pair
};

// Every pointer but `out` is optional.
struct Epilogue {
  const float* bias;
  Half* pre_activation;
  const Half* gelu_input;
  const Half* residual;
  Half* out;
  DropoutMask dropout;
  int gelu;
};

struct GemmArguments {
  const int* rows;
  OperandPair pairs[2];  // the GEMM and its adapter
  int columns;
  Epilogue epilogue;
  // A weight gradient is [outputs][columns], and its K is the batch's rows. In one split it is
  // added to `gradient`; in more, each split overwrites its own copy there.
  float* gradient;
  int outputs, splits;
};

// The driver's CUtensorMap.
struct alignas(64) TensorMap {
  uint64_t bits[16];
};

struct HopperGemmArguments {
  TensorMap a[2], b[2];  // for each term
  GemmArguments gemm;
};

// Grids are (tile of the sequence, head, sequence); sequences past the batch's last are empty.
struct AttentionArguments {
  const int* cu_seqlens_q;
  const int* cu_seqlens_k;
  Strided queries, keys, values, out;
  float* logsumexp;  // optional: [sequence][head][query], to base 2
  DropoutMask dropout;
  // Only the general kernels read these.
  const float* bias;  // optional: [bucket][head]
  int head_size, causal;
};

struct AttentionBackwardArguments {
  AttentionArguments forward;
  Strided gradient, query_gradient, key_gradient, value_gradient;
  float* deltas;  // scratch, laid out as `logsumexp`
  float* bias_sums;  // optional: [sequence][tile][bucket][head]
};

struct Pooling {
  Ranges sentences;  // without offsets, each is one row
  int columns;
  int mean;  // or else the first row
};

struct Heads {
  const float* weight;
  const float* bias;
  int labels;
};

struct ScoreArguments {
  Pooling pooling;
  const Half* hidden;
  Heads heads;
  float* scores;
};

struct PoolArguments {
  Pooling pooling;
  Half* hidden;
  float* vectors;
};

struct HeadsLossArguments {
  const int* sentences;
  const float* vectors;
  Heads heads;
  const float* targets;  // or none, if the logits' gradients and losses are there already
  const float* weights;
  float* logit_gradients;
  float* losses;  // scratch, [sentence][label]
  float* vector_gradients;
  float* weight_gradient;
  float* bias_gradient;
  float* loss;
  int columns;
};

// Blocks take a sequence each; sequences past the batch's last are empty.
struct PositionsArguments {
  const int* offsets;
  const float* vectors;
  const float* positions;
  Half* out;
  int columns;
};

struct SpanArguments {
  const int* offsets;  // of the windows, in sentences
  const float* vectors;
  Heads heads;
  float* out;  // scores, or in training the logits' gradients
  const float* targets;  // in training, as are the next two
  const float* weights;
  float* losses;
  int columns;
};

struct CosineLossArguments {
  const int* sentences;
  const float* vectors;
  const float* targets;
  const float* weights;
  float* losses;  // scratch, one for each label
  float* vector_gradients;
  int labels, columns;
};

struct Parameter {
  float* values;
  float* gradient;
  float* mean;
  float* variance;
  Half* matrix;  // optional
  int length;
  int first_block;
  float rate, decay;
};

// As many parameters as fit the 4 KB that a launch may carry.
struct AdamWArguments {
  Parameter parameters[64];
  int count;
  float* squares;  // one sum for each block
  const float* norm;
  float beta1, beta2, epsilon, max_norm;
  float mean_correction, variance_correction;  // 1 / (1 - beta^step)
};

struct GradientNormArguments {
  const float* squares;
  float* norm;
  int count;
};
