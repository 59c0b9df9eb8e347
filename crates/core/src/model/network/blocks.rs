//! The norm, attention and feed-forward blocks. The last two add their input to their result.

use goalsum_backend::{
    Activation, Attention, AttentionGradients, Backend, Columns, Epilogue, GradientEpilogue, Norm,
    Training,
};
use goalsum_base::Result;

use super::linear::Linear;
use super::parameter::{Builder, Parameters, Trained, Vector};
use super::{Pass, Site};
use crate::model::names;

pub struct LayerNorm<B: Backend> {
    scale: Vector<B>,
    shift: Vector<B>,
    epsilon: f32,
}

impl<B: Backend> LayerNorm<B> {
    pub fn new(
        builder: &Builder<'_, B, impl Parameters>,
        name: &str,
        width: usize,
        epsilon: f32,
    ) -> Result<Self> {
        let [scale, shift] = names::weight_and_bias(name);
        Ok(Self {
            scale: builder.vector(&scale, &[width])?,
            shift: builder.vector(&shift, &[width])?,
            epsilon,
        })
    }

    pub fn operands(&self) -> Norm<'_, B> {
        Norm { scale: &self.scale.values, shift: &self.shift.values, epsilon: self.epsilon }
    }

    pub fn forward(
        &self,
        pass: &Pass<'_, B>,
        input: &B::Tensor,
        out: &mut B::Tensor,
    ) -> Result<()> {
        pass.backend.norm(pass.rows, input, self.operands(), out)
    }

    pub fn trained(&mut self) -> impl Iterator<Item = Trained<'_, B>> {
        [self.scale.trained(), self.shift.trained()].into_iter().flatten()
    }
}

impl<B: Training> LayerNorm<B> {
    pub fn backward(
        &mut self,
        pass: &Pass<'_, B>,
        input: &B::Tensor,
        gradient: &B::Tensor,
        out: &mut B::Tensor,
    ) -> Result<()> {
        let Self { scale, shift, epsilon } = self;
        let norm = Norm { scale: &scale.values, shift: &shift.values, epsilon: *epsilon };
        let states = scale.state.as_mut().zip(shift.state.as_mut());
        let sums = states.map(|(scale, shift)| (&mut scale.gradient, &mut shift.gradient));
        pass.backend.norm_backward(pass.rows, input, norm, gradient, sums, out)
    }
}

pub struct SelfAttention<B: Backend> {
    pub qkv: Linear<B>,
    pub output: Linear<B>,
    pub heads: HeadLayout,
    /// Of the input, on its way to `qkv` but not to the sum.
    pub pre_norm: Option<LayerNorm<B>>,
}

#[derive(Clone, Copy)]
pub struct HeadLayout {
    pub count: usize,
    pub size: usize,
    pub causal: bool,
    /// Whether the pass's dropout falls on the probabilities.
    pub drops: bool,
}

/// Attention's activations, or their gradients.
pub struct AttentionBuffers<B: Backend> {
    normed: Option<B::Tensor>,
    qkv: B::Tensor,
    context: B::Tensor,
    logsumexp: Option<B::Floats>,
}

impl HeadLayout {
    pub fn new(count: usize, size: usize) -> Self {
        Self { count, size, causal: false, drops: true }
    }

    pub fn width(self) -> usize {
        self.count * self.size
    }

    pub fn operands<'a, B: Backend>(
        self,
        pass: &Pass<'a, B>,
        qkv: &'a B::Tensor,
    ) -> Attention<'a, B> {
        let third = |nth| Columns { tensor: qkv, first: nth * self.width() };
        Attention {
            queries: third(0),
            keys: third(1),
            values: third(2),
            query_sequences: pass.rows,
            key_sequences: pass.rows,
            heads: self.count,
            head_size: self.size,
            causal: self.causal,
            bias: None,
            dropout: pass.mask(Site::Probabilities).filter(|_| self.drops),
        }
    }
}

impl<B: Backend> AttentionBuffers<B> {
    pub fn new(
        builder: &Builder<'_, B, impl Parameters>,
        heads: HeadLayout,
        for_backward: bool,
    ) -> Result<Self> {
        let logsumexp = || builder.zeros(builder.tokens * heads.count);
        Ok(Self {
            normed: None,
            qkv: builder.tensor(3 * heads.width())?,
            context: builder.tensor(heads.width())?,
            logsumexp: for_backward.then(logsumexp).transpose()?,
        })
    }

    /// With room for what a `pre_norm` writes.
    pub fn with_norm(self, normed: B::Tensor) -> Self {
        Self { normed: Some(normed), ..self }
    }
}

impl<B: Backend> SelfAttention<B> {
    /// `bias` is the table of a relative bias, which layers share.
    pub fn forward(
        &self,
        pass: &Pass<'_, B>,
        input: &B::Tensor,
        bias: Option<&Vector<B>>,
        buffers: &mut AttentionBuffers<B>,
        out: &mut B::Tensor,
    ) -> Result<()> {
        self.project(pass, input, self.attend(pass, pass.rows, input, bias, buffers)?, out)
    }

    /// The heads' outputs for `queries`, which are the pass's rows or those of them that are wanted.
    pub fn attend<'a>(
        &self,
        pass: &Pass<'_, B>,
        queries: &B::Sequences,
        input: &B::Tensor,
        bias: Option<&Vector<B>>,
        AttentionBuffers { normed, qkv, context, logsumexp }: &'a mut AttentionBuffers<B>,
    ) -> Result<&'a B::Tensor> {
        let source = match &self.pre_norm {
            Some(norm) => {
                let normed = normed.as_mut().expect("the buffers have room for the norm");
                norm.forward(pass, input, normed)?;
                normed
            }
            None => input,
        };
        self.qkv.forward(pass, source, Epilogue::default(), qkv)?;
        let bias = bias.map(|table| &table.values);
        let operands =
            Attention { bias, query_sequences: queries, ..self.heads.operands(pass, qkv) };
        pass.backend.attention(operands, logsumexp.as_mut(), context)?;
        Ok(context)
    }

    /// The rest of the block, from what [`Self::attend`] gave.
    pub fn project(
        &self,
        pass: &Pass<'_, B>,
        input: &B::Tensor,
        context: &B::Tensor,
        out: &mut B::Tensor,
    ) -> Result<()> {
        self.output.forward(pass, context, residual(pass, Site::AttentionOutput, input), out)
    }

    pub fn trained(&mut self) -> impl Iterator<Item = Trained<'_, B>> {
        let norm = self.pre_norm.iter_mut().flat_map(LayerNorm::trained);
        self.qkv.trained().chain(self.output.trained()).chain(norm)
    }
}

impl<B: Training> SelfAttention<B> {
    pub fn backward(
        &mut self,
        pass: &Pass<'_, B>,
        (input, saved): (&B::Tensor, &AttentionBuffers<B>),
        gradient: &B::Tensor,
        bias: Option<&mut Vector<B>>,
        AttentionBuffers { qkv, context, .. }: &mut AttentionBuffers<B>,
        out: &mut B::Tensor,
    ) -> Result<()> {
        let logsumexp =
            saved.logsumexp.as_ref().expect("the activations were made for a backward pass");
        let branch = branch(pass, Site::AttentionOutput, gradient, out)?;
        self.output.backward(pass, &saved.context, branch, GradientEpilogue::default(), context)?;

        let (bias, state) = bias.map(|Vector { values, state }| (&*values, state.as_mut())).unzip();
        let operands = Attention { bias, ..self.heads.operands(pass, &saved.qkv) };
        let bias = state.flatten().map(|state| &mut state.gradient);
        let packed = AttentionGradients { queries: &mut *qkv, keys_and_values: None, bias };
        pass.backend.attention_backward(operands, logsumexp, &saved.context, context, packed)?;

        let Some((norm, normed)) = self.pre_norm.as_mut().zip(saved.normed.as_ref()) else {
            let epilogue = GradientEpilogue { residual: Some(gradient), ..Default::default() };
            return self.qkv.backward(pass, input, qkv, epilogue, out);
        };
        self.qkv.backward(pass, normed, qkv, GradientEpilogue::default(), context)?;
        norm.backward(pass, input, context, out)?;
        pass.backend.add(pass.rows, gradient, out)
    }
}

pub struct FeedForward<B: Backend> {
    pub ffn_up: Linear<B>,
    pub ffn_down: Linear<B>,
}

/// The feed-forward block's activations, or their gradients.
pub struct FeedForwardBuffers<B: Backend> {
    intermediate: B::Tensor,
    before_gelu: Option<B::Tensor>,
}

impl<B: Backend> FeedForwardBuffers<B> {
    pub fn new(
        builder: &Builder<'_, B, impl Parameters>,
        width: usize,
        for_backward: bool,
    ) -> Result<Self> {
        let intermediate = || builder.tensor(width);
        Ok(Self {
            intermediate: intermediate()?,
            before_gelu: for_backward.then(intermediate).transpose()?,
        })
    }
}

impl<B: Backend> FeedForward<B> {
    pub fn forward(
        &self,
        pass: &Pass<'_, B>,
        input: &B::Tensor,
        FeedForwardBuffers { intermediate, before_gelu }: &mut FeedForwardBuffers<B>,
        out: &mut B::Tensor,
    ) -> Result<()> {
        let (activation, pre_activation) = (Activation::Gelu, before_gelu.as_mut());
        let gelu = Epilogue { activation, pre_activation, ..Default::default() };
        self.ffn_up.forward(pass, input, gelu, intermediate)?;
        self.ffn_down.forward(
            pass,
            intermediate,
            residual(pass, Site::FeedForwardOutput, input),
            out,
        )
    }

    pub fn trained(&mut self) -> impl Iterator<Item = Trained<'_, B>> {
        self.ffn_up.trained().chain(self.ffn_down.trained())
    }
}

impl<B: Training> FeedForward<B> {
    pub fn backward(
        &mut self,
        pass: &Pass<'_, B>,
        (input, saved): (&B::Tensor, &FeedForwardBuffers<B>),
        gradient: &B::Tensor,
        FeedForwardBuffers { intermediate, .. }: &mut FeedForwardBuffers<B>,
        out: &mut B::Tensor,
    ) -> Result<()> {
        let branch = branch(pass, Site::FeedForwardOutput, gradient, out)?;
        let gelu =
            GradientEpilogue { gelu_input: saved.before_gelu.as_ref(), ..Default::default() };
        self.ffn_down.backward(pass, &saved.intermediate, branch, gelu, intermediate)?;
        let epilogue = GradientEpilogue { residual: Some(gradient), ..Default::default() };
        self.ffn_up.backward(pass, input, intermediate, epilogue, out)
    }
}

/// How a block ends: `input + dropout(GEMM)`.
pub fn residual<'a, B: Backend>(
    pass: &Pass<'_, B>,
    site: Site,
    input: &'a B::Tensor,
) -> Epilogue<'a, B> {
    Epilogue { dropout: pass.mask(site), residual: Some(input), ..Default::default() }
}

/// The gradient of [`residual`]'s GEMM.
pub fn branch<'a, B: Training>(
    pass: &Pass<'_, B>,
    site: Site,
    gradient: &'a B::Tensor,
    scratch: &'a mut B::Tensor,
) -> Result<&'a B::Tensor> {
    let Some(mask) = pass.mask(site) else { return Ok(gradient) };
    pass.backend.dropout_copy(pass.rows, mask, gradient, scratch)?;
    Ok(scratch)
}
