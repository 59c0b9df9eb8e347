//! Which tile a launch takes. The choices are measured on the GPU; see [`super::check`].

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Cuda;
use crate::Shape;

/// A GEMM with more outputs, as a vocabulary's has, is checked and timed with this many. No tile
/// divides it, so the ragged edge is checked too.
const WIDEST: usize = 4104;

/// GEMMs and attention come in several sizes of tile, whose extents the kernels state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Tile {
    Large,
    Medium,
    Small,
}

/// The three GEMMs of a linear layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pass {
    Forward,
    InputGradient,
    WeightGradient,
}

/// An operation that has several tiles, in one shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    Gemm { pass: Pass, shape: Shape },
    Attention { heads: usize, head_size: usize },
}

/// The fastest tile for an operation on a batch of this many rows.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Choice {
    pub operation: Operation,
    pub rows: usize,
    pub tile: Tile,
}

impl Tile {
    pub const ALL: [Self; 3] = [Self::Large, Self::Medium, Self::Small];
}

impl Operation {
    pub(super) fn gemm(pass: Pass, shape: Shape) -> Self {
        Self::Gemm { pass, shape: Self::narrowed(shape) }
    }

    /// The shape that stands for this one in checks and timings.
    pub(super) fn narrowed(shape: Shape) -> Shape {
        Shape { outputs: shape.outputs.min(WIDEST), ..shape }
    }

    /// The first runs where none was timed, and the others must give its bits.
    pub(super) fn tiles(self) -> &'static [Tile] {
        match self {
            Self::Gemm { .. } => &[Tile::Medium, Tile::Large, Tile::Small],
            Self::Attention { .. } => &[Tile::Small, Tile::Large],
        }
    }

    /// The choice for the batch whose size is nearest to `rows`, by ratio.
    fn tile(self, rows: usize, choices: &[Choice]) -> Tile {
        let own = choices.iter().filter(|choice| choice.operation == self);
        let nearest = own.min_by_key(|it| 1024 * it.rows.max(rows) / it.rows.min(rows).max(1));
        nearest.map_or(self.tiles()[0], |choice| choice.tile)
    }
}

impl Cuda {
    pub(super) fn tile_for(&self, operation: Operation, rows: usize) -> Tile {
        self.only_tile.unwrap_or_else(|| operation.tile(rows, &self.tiles))
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Gemm { pass, shape: Shape { outputs, inputs } } => {
                let name = match pass {
                    Pass::Forward => "GEMM",
                    Pass::InputGradient => "input gradient",
                    Pass::WeightGradient => "weight gradient",
                };
                write!(f, "{name} {inputs} to {outputs}")
            }
            Self::Attention { heads, head_size } => write!(f, "attention {heads} x {head_size}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_takes_the_tile_of_the_nearest_size_that_was_timed() {
        let gemm = |outputs| Operation::gemm(Pass::Forward, Shape { outputs, inputs: 64 });
        let choices = [(1024, Tile::Large), (256, Tile::Small)].map(|(rows, tile)| Choice {
            operation: gemm(WIDEST),
            rows,
            tile,
        });
        let tiles = [1, 500, 520, 1 << 20].map(|rows| gemm(50_272).tile(rows, &choices));
        assert_eq!(tiles, [Tile::Small, Tile::Small, Tile::Large, Tile::Large]);
        assert_eq!(gemm(64).tile(1024, &choices), Tile::Medium);
    }
}
