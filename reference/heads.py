"""What each learned method puts over the sentences' vectors, and its loss, in plain PyTorch."""

import torch
from torch import Tensor, nn
from torch.nn import functional

LAYERS, ATTENTION_HEADS, WIDE, EPSILON = 2, 8, 2048, 1e-6


def sinusoids(count: int, hidden: int) -> Tensor:
    """The position vectors of "Attention Is All You Need", [count, hidden]."""
    angles = torch.arange(count)[:, None] / 10_000 ** (torch.arange(0, hidden, 2) / hidden)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)


class SentenceLayer(nn.Module):
    """A pre-norm layer of BERTSum's Transformer. The first has no norm before its attention."""

    def __init__(self, hidden: int, is_first: bool) -> None:
        super().__init__()
        before = nn.Identity() if is_first else nn.LayerNorm(hidden, EPSILON)
        self.attention = nn.ModuleDict({"LayerNorm": before})
        self.qkv, self.output = nn.Linear(hidden, 3 * hidden), nn.Linear(hidden, hidden)
        self.feed_forward = nn.ModuleDict({"LayerNorm": nn.LayerNorm(hidden, EPSILON)})
        self.expand, self.contract = nn.Linear(hidden, WIDE), nn.Linear(WIDE, hidden)

    def forward(self, x: Tensor) -> Tensor:
        packed = self.qkv(self.attention["LayerNorm"](x))
        queries, keys, values = packed.view(len(x), 3, ATTENTION_HEADS, -1).permute(1, 2, 0, 3)
        context = functional.scaled_dot_product_attention(queries, keys, values)
        x = x + self.output(context.transpose(0, 1).flatten(1))
        wide = functional.gelu(self.expand(self.feed_forward["LayerNorm"](x)), approximate="tanh")
        out: Tensor = x + self.contract(wide)
        return out


class Heads(nn.Module):
    """Has the parameters of a `heads.safetensors`, under the same names."""

    def __init__(self, method: str, tensors: dict[str, Tensor]) -> None:
        super().__init__()
        self.method = method
        if method != "sentence-bert":
            self.weight = nn.Parameter(torch.empty(tensors["weight"].shape))
            self.bias = nn.Parameter(torch.empty(tensors["bias"].shape))
        if method == "transformer":
            hidden = self.weight.shape[1]
            self.layer = nn.ModuleList(SentenceLayer(hidden, nth == 0) for nth in range(LAYERS))
            self.LayerNorm = nn.LayerNorm(hidden, EPSILON)
        self.load_state_dict(tensors)

    def forward(self, vectors: Tensor) -> Tensor:
        """The logits of one window's sentences, [sentences, outputs]."""
        if self.method == "transformer":
            vectors = vectors + sinusoids(*vectors.shape).to(vectors)
            for layer in self.layer:
                vectors = layer(vectors)
            vectors = self.LayerNorm(vectors)
        return functional.linear(vectors, self.weight, self.bias)

    def loss(self, vectors: Tensor, windows: list[int], targets: Tensor, weights: Tensor) -> Tensor:
        """The weighted sum over a batch, whose `windows` have these numbers of sentences."""
        if self.method == "sentence-bert":
            queries = vectors[: targets.shape[1]]
            return (weights * (cosines(vectors, queries) - targets).square()).sum()
        if self.method == "span":
            logs = torch.cat([self(window).log_softmax(0) for window in vectors.split(windows)])
            return -(weights * targets * logs).sum()
        pieces = vectors.split(windows) if self.method == "transformer" else [vectors]
        logits = torch.cat([self(piece) for piece in pieces])
        return functional.binary_cross_entropy_with_logits(
            logits, targets, weights, reduction="sum"
        )


def cosines(vectors: Tensor, queries: Tensor) -> Tensor:
    """[vectors, queries]."""
    return functional.cosine_similarity(vectors[:, None], queries[None], dim=-1)
