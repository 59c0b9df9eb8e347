//! A linear layer's three GEMMs: their grids, and their launches in either kernel set.

use std::ptr;

use bytemuck::Zeroable;
use cudarc::driver::sys;
use goalsum_base::Result;

use super::Cuda;
use super::arguments::{self, GemmArguments, Half, HopperGemmArguments, Pointer, TensorMap};
use super::gpu::failed;
use super::memory::{Buffer, Tensor};
use super::module::{Kernel, Module};
use super::settings::KernelSet;
use super::slot::Sequences;
use super::tiles::{Operation, Pass, Tile};
use crate::{Activation, Epilogue, GradientEpilogue, OperandPair, Shape};

const MAX_SPLITS: usize = 32;
/// The least K of a split, which pays for its trip through memory.
pub const MIN_SPLIT_ROWS: usize = 256;
/// The side of the square of a weight gradient that keeps one multiprocessor busy.
const SPLIT_SQUARE: usize = 128;
/// The K of one step, and the width of a Hopper copy.
const STEP: usize = 64;

/// One GEMM, in each [`Tile`].
pub enum Gemm {
    Portable([Kernel<GemmArguments>; 3]),
    Hopper([Kernel<HopperGemmArguments>; 3]),
}

impl Gemm {
    pub fn load(module: &Module, name: &str) -> Result<Self> {
        fn tiles<A>(module: &Module, name: &str) -> Result<[Kernel<A>; 3]> {
            let kernel = |tile| module.kernel(&format!("{name}_{tile}"));
            Ok([kernel("large")?, kernel("medium")?, kernel("small")?])
        }
        Ok(match module.set {
            KernelSet::Portable => Self::Portable(tiles(module, name)?),
            KernelSet::Hopper => Self::Hopper(tiles(module, &format!("hopper_{name}"))?),
        })
    }

    fn extents(&self, tile: Tile) -> [usize; 2] {
        match self {
            Self::Portable(kernels) => kernels[tile as usize].tile(),
            Self::Hopper(kernels) => kernels[tile as usize].tile(),
        }
    }

    fn plan(&self, tile: Tile, [rows, columns]: [usize; 2], splits: usize) -> Plan {
        let [down, across] = self.extents(tile);
        Plan { tile, grid: [columns.div_ceil(across), rows.div_ceil(down), splits] }
    }
}

/// One operand of a GEMM, as it is stored.
#[derive(Clone, Copy)]
struct Operand {
    data: Pointer<Half>,
    rows: usize,
    columns: usize,
    /// Whether K runs down its columns, or else along its rows.
    mn_major: bool,
}

impl Operand {
    fn k_major(tensor: &Tensor) -> Self {
        let Tensor { rows, columns, .. } = *tensor;
        Self { data: tensor.pointer(), rows, columns, mn_major: false }
    }

    fn mn_major(tensor: &Tensor, rows: usize) -> Self {
        Self {
            data: tensor.shaped(rows, tensor.columns),
            rows,
            mn_major: true,
            ..Self::k_major(tensor)
        }
    }

    /// How many rows or columns of the result it makes, and its K.
    fn extents(self) -> [usize; 2] {
        if self.mn_major { [self.columns, self.rows] } else { [self.rows, self.columns] }
    }

    /// Describes it to Hopper's copy engine, for tiles that take `extent` of it.
    fn map(self, extent: usize) -> Result<TensorMap> {
        let mut map = TensorMap::zeroed();
        let size = [self.columns as u64, self.rows as u64];
        let pitch = [(self.columns * size_of::<Half>()) as u64];
        let copied = [STEP as u32, if self.mn_major { STEP } else { extent } as u32];
        // SAFETY: `TensorMap` is laid out as the driver's, and the lists have rank 2.
        let status = unsafe {
            sys::cuTensorMapEncodeTiled(
                ptr::from_mut(&mut map).cast(),
                sys::CUtensorMapDataType::CU_TENSOR_MAP_DATA_TYPE_UINT16,
                2,
                ptr::without_provenance_mut(self.data.0 as usize),
                size.as_ptr(),
                pitch.as_ptr(),
                copied.as_ptr(),
                [1, 1].as_ptr(),
                sys::CUtensorMapInterleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
                sys::CUtensorMapSwizzle::CU_TENSOR_MAP_SWIZZLE_128B,
                sys::CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
                sys::CUtensorMapFloatOOBfill::CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
            )
        };
        status.result().map(|()| map).map_err(failed)
    }
}

/// How a result is shared among blocks.
#[derive(Clone, Copy)]
struct Plan {
    tile: Tile,
    /// Tiles across, tiles down, and splits of K.
    grid: [usize; 3],
}

impl Cuda {
    pub(super) fn forward_gemm(
        &self,
        sequences: &Sequences,
        pair: OperandPair<'_, Self>,
        epilogue: Epilogue<'_, Self>,
        out: &Tensor,
    ) -> Result<()> {
        let like_out = |tensor: &Tensor| tensor.shaped(sequences.rows, out.columns);
        let tile = self.gemm_tile(Pass::Forward, pair.weight, sequences);
        let operands = |pair: OperandPair<Self>| [pair.input, pair.weight].map(Operand::k_major);
        let pairs = [Some(operands(pair)), epilogue.adapter.map(operands)];
        let epilogue = arguments::Epilogue {
            bias: epilogue.bias.map(|bias| bias.first(out.columns)).unwrap_or_default(),
            pre_activation: epilogue.pre_activation.as_deref().map(like_out).unwrap_or_default(),
            gelu_input: Pointer::default(),
            residual: epilogue.residual.map(like_out).unwrap_or_default(),
            out: like_out(out),
            dropout: epilogue.dropout.into(),
            gelu: (epilogue.activation == Activation::Gelu).into(),
        };
        self.gemm_by_rows(&self.kernels.gemm, tile, sequences, pairs, epilogue, out.columns)
    }

    pub(super) fn backward_gemm(
        &self,
        sequences: &Sequences,
        pair: OperandPair<'_, Self>,
        epilogue: GradientEpilogue<'_, Self>,
        out: &Tensor,
    ) -> Result<()> {
        let like_out = |tensor: &Tensor| tensor.shaped(sequences.rows, out.columns);
        let tile = self.gemm_tile(Pass::InputGradient, pair.weight, sequences);
        let operands = |OperandPair { input, weight }: OperandPair<Self>| {
            [Operand::k_major(input), Operand::mn_major(weight, weight.rows)]
        };
        let pairs = [Some(operands(pair)), epilogue.adapter.map(operands)];
        let epilogue = arguments::Epilogue {
            gelu_input: epilogue.gelu_input.map(like_out).unwrap_or_default(),
            residual: epilogue.residual.map(like_out).unwrap_or_default(),
            out: like_out(out),
            ..Zeroable::zeroed()
        };
        self.gemm_by_rows(
            &self.backward().input_gradient,
            tile,
            sequences,
            pairs,
            epilogue,
            out.columns,
        )
    }

    fn gemm_tile(&self, pass: Pass, weight: &Tensor, sequences: &Sequences) -> Tile {
        let shape = Shape { outputs: weight.rows, inputs: weight.columns };
        self.tile_for(Operation::gemm(pass, shape), sequences.bucket.rows)
    }

    /// A GEMM with one row for each of the batch's. Its K is never split, so that no bit of
    /// a row depends on the batch's size.
    fn gemm_by_rows(
        &self,
        gemm: &Gemm,
        tile: Tile,
        sequences: &Sequences,
        pairs: [Option<[Operand; 2]>; 2],
        epilogue: arguments::Epilogue,
        columns: usize,
    ) -> Result<()> {
        for [a, b] in pairs.into_iter().flatten() {
            assert!(
                a.rows >= sequences.rows && b.extents() == [columns, a.columns],
                "a GEMM's shape"
            );
        }
        let (rows, columns) = (sequences.rows_there(), columns as u32);
        let arguments = GemmArguments { rows, columns, epilogue, ..Zeroable::zeroed() };
        let plan = gemm.plan(tile, [sequences.bucket.rows, columns as usize], 1);
        self.launch_gemm(gemm, plan, pairs, arguments)
    }

    pub(super) fn add_weight_gradient(
        &self,
        sequences: &Sequences,
        gradient: &Tensor,
        input: &Tensor,
        total: &Buffer<f32>,
    ) -> Result<()> {
        let (backward, outputs, columns) = (self.backward(), gradient.columns, input.columns);
        let (gemm, length) = (&backward.weight_gradient, outputs * columns);
        // The splits decide the order of the sums, so they follow from sizes and never from timing.
        let squares = outputs.div_ceil(SPLIT_SQUARE) * columns.div_ceil(SPLIT_SQUARE);
        let wanted = (self.gpu.multiprocessors / squares).min(sequences.rows / MIN_SPLIT_ROWS);
        let splits = wanted.min(backward.scratch.len() / length).clamp(1, MAX_SPLITS);
        let operation = Operation::gemm(Pass::WeightGradient, Shape { outputs, inputs: columns });
        let plan = gemm.plan(self.tile_for(operation, sequences.rows), [outputs, columns], splits);
        let arguments = GemmArguments {
            rows: sequences.rows_there(),
            columns: columns as u32,
            gradient: if splits == 1 { total } else { &backward.scratch }.first(splits * length),
            outputs: outputs as u32,
            splits: splits as u32,
            ..Zeroable::zeroed()
        };
        let operands = [gradient, input].map(|tensor| Operand::mn_major(tensor, sequences.rows));
        self.launch_gemm(gemm, plan, [Some(operands), None], arguments)?;
        if splits == 1 {
            Ok(())
        } else {
            self.add_partials(arguments.gradient, splits, total, length)
        }
    }

    fn launch_gemm(
        &self,
        gemm: &Gemm,
        Plan { tile, grid }: Plan,
        pairs: [Option<[Operand; 2]>; 2],
        mut arguments: GemmArguments,
    ) -> Result<()> {
        let pairs = pairs.into_iter().flatten().enumerate();
        for (nth, [a, b]) in pairs.clone() {
            let [_, k] = a.extents();
            arguments.pairs[nth] = arguments::OperandPair { a: a.data, b: b.data, k: k as u32 };
        }
        let kernel = match gemm {
            Gemm::Portable(kernels) => return kernels[tile as usize].launch(grid, &arguments),
            Gemm::Hopper(kernels) => &kernels[tile as usize],
        };
        let mut arguments = HopperGemmArguments { gemm: arguments, ..Zeroable::zeroed() };
        let [down, across] = kernel.tile();
        self.gpu.context().bind_to_thread().map_err(failed)?;
        for (nth, [a, b]) in pairs {
            (arguments.a[nth], arguments.b[nth]) = (a.map(down)?, b.map(across)?);
        }
        let blocks = kernel.resident_blocks(&self.gpu).min(grid.iter().product());
        kernel.launch([blocks, 1, 1], &arguments)
    }
}
