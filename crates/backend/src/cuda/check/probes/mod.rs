//! What a check computes: every kernel that a workload needs, written once for both backends.
//!
//! Operations take fresh inputs and not each other's results, so that errors do not add up and the
//! bound can be tight.

mod layers;
mod rows;

use std::fmt;

use goalsum_base::Result;

use super::inputs::{Inputs, SEQUENCES};
use crate::cuda::gemm::MIN_SPLIT_ROWS;
use crate::cuda::{Operation, Pass, Tile};
use crate::{AttentionShape, DecoderShape, Generation, Purpose, Shape, Training, Workload};

/// Each of a probe's results, whole.
type Results = Result<Vec<Vec<f32>>>;

/// Those that hold a number hold the hidden size.
#[derive(Clone, Copy)]
pub enum Probe {
    Rows(usize),
    RowGradients(usize),
    Losses(usize),
    Graph(usize),
    Gemm {
        pass: Pass,
        shape: Shape,
        rank: Option<usize>,
        purpose: Purpose,
    },
    SplitWeightGradient,
    /// Shows the order in which a GEMM adds along K.
    Order(Pass),
    Attention(AttentionShape),
    AttentionGradients(AttentionShape),
    Decoding(DecoderShape),
    TokenLoss(DecoderShape),
    AdamW,
}

pub fn of(workload: &Workload, purpose: Purpose) -> Vec<Probe> {
    let &Workload { hidden, decoder, .. } = workload;
    let attention = || workload.attention.iter().copied();
    let gemms = |pass| {
        let shapes =
            workload.linears.iter().map(|&(shape, rank)| (Operation::narrowed(shape), rank));
        let gemms = shapes.map(move |(shape, rank)| Probe::Gemm { pass, shape, rank, purpose });
        gemms.chain([Probe::Order(pass)])
    };
    let mut probes = vec![Probe::Rows(hidden)];
    probes.extend(attention().map(Probe::Attention).chain(gemms(Pass::Forward)));
    if purpose == Purpose::Inference {
        probes.extend(decoder.map(Probe::Decoding).into_iter().chain([Probe::Graph(hidden)]));
    } else {
        probes.extend([Probe::RowGradients(hidden), Probe::Losses(hidden)]);
        probes.extend(attention().map(Probe::AttentionGradients));
        probes.extend(gemms(Pass::InputGradient).chain(gemms(Pass::WeightGradient)));
        probes.extend([Probe::SplitWeightGradient, Probe::AdamW]);
        probes.extend(decoder.map(Probe::TokenLoss));
    }
    probes
}

impl Probe {
    /// Small enough to be split on any GPU.
    const SPLIT: Shape = Shape { outputs: 8, inputs: 64 };

    /// The operation whose tiles it checks, if that has several.
    pub fn operation(self) -> Option<Operation> {
        match self {
            Self::Gemm { pass, shape, .. } => Some(Operation::gemm(pass, shape)),
            Self::Attention(AttentionShape {
                heads,
                head_size: head_size @ (32 | 64),
                causal: false,
                relative_bias: false,
            }) => Some(Operation::Attention { heads, head_size }),
            _ => None,
        }
    }

    /// One run for each; `None` where there is no choice.
    pub fn tiles(self) -> Vec<Option<Tile>> {
        let operation = match self {
            Self::Order(pass) => Some(Operation::gemm(pass, layers::ORDER)),
            _ => self.operation(),
        };
        operation.map_or(vec![None], |it| it.tiles().iter().copied().map(Some).collect())
    }

    /// Whether a tile that gives other bits here would do so in this operation.
    pub fn speaks_for(self, operation: Operation) -> bool {
        match (self, operation) {
            (Self::Order(own), Operation::Gemm { pass, .. }) => own == pass,
            _ => self.operation() == Some(operation),
        }
    }

    /// Whether a right GPU must agree with the CPU.
    pub fn has_one_answer(self) -> bool {
        !matches!(self, Self::Order(_))
    }

    pub fn run<B: Training + Generation>(self, backend: &B) -> Results {
        let is_split = matches!(self, Self::SplitWeightGradient);
        let sequences = if is_split { &[2 * MIN_SPLIT_ROWS + 9] } else { SEQUENCES };
        let inputs = &mut Inputs::new(backend, sequences)?;
        match self {
            Self::Rows(hidden) => rows::forward(inputs, hidden),
            Self::RowGradients(hidden) => rows::backward(inputs, hidden),
            Self::Losses(hidden) => rows::losses(inputs, hidden),
            Self::Graph(hidden) => rows::graph(inputs, hidden),
            Self::Gemm { pass, shape, rank, purpose } => match pass {
                Pass::Forward => layers::gemm(inputs, shape, rank, purpose),
                Pass::InputGradient => layers::input_gradient(inputs, shape, rank),
                Pass::WeightGradient => layers::weight_gradient(inputs, shape),
            },
            Self::SplitWeightGradient => layers::weight_gradient(inputs, Self::SPLIT),
            Self::Order(pass) => layers::order(inputs, pass),
            Self::Attention(shape) => layers::attention(inputs, shape, Purpose::Inference),
            Self::AttentionGradients(shape) => layers::attention(inputs, shape, Purpose::Training),
            Self::Decoding(shape) => layers::decoding(inputs, shape),
            Self::TokenLoss(shape) => layers::token_loss(inputs, shape),
            Self::AdamW => layers::adamw(inputs),
        }
    }
}

impl fmt::Display for Probe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match *self {
            Self::Gemm { pass, shape, .. } => return Operation::gemm(pass, shape).fmt(f),
            Self::Attention(AttentionShape { heads, head_size, .. }) => {
                return Operation::Attention { heads, head_size }.fmt(f);
            }
            Self::Rows(_) => "embeddings, norms and heads",
            Self::RowGradients(_) => "the gradients of embeddings and norms",
            Self::Losses(_) => "the heads' losses",
            Self::Graph(_) => "a CUDA graph",
            Self::SplitWeightGradient => "a split weight gradient",
            Self::Order(_) => "the order of a GEMM's sums",
            Self::AttentionGradients(_) => "attention's gradients",
            Self::Decoding(_) => "the KV cache and logits",
            Self::TokenLoss(_) => "the tokens' loss",
            Self::AdamW => "AdamW",
        })
    }
}
