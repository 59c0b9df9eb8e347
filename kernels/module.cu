// Every kernel, as the one module that the binary embeds.
#include "adamw.cu"
#include "attention.cu"
#include "cosine.cu"
#include "elementwise.cu"
#include "embed.cu"
#include "gemm.cu"
#include "heads.cu"
#include "kv_cache.cu"
#include "logits.cu"
#include "norm.cu"
#include "reduce.cu"
#include "spans.cu"

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#include "gemm_sm90.cu"
#endif
