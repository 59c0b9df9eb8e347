// Every kernel, as the one module that the binary embeds.
#include "adamw.cu"
#include "attention.cu"
#include "cache.cu"
#include "cosine.cu"
#include "elements.cu"
#include "embed.cu"
#include "heads.cu"
#include "logits.cu"
#include "norm.cu"
#include "product.cu"
#include "spans.cu"
#include "sums.cu"

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#include "product_sm90.cu"
#endif
