//! The norm, attention and feed-forward blocks. The last two add their input to their result.

use super::linear::Linear;
use super::parameter::{Builder, Trained, Vector};
use super::{Pass, Site};
use crate::backend::{
    Activation, Attention, Backend, Columns, Epilogue, GradientEpilogue, Norm, Training,
};
use crate::error::Result;
use crate::model::{Config, names};

pub struct LayerNorm<B: Backend> {
    scale: Vector<B>,
    shift: Vector<B>,
    epsilon: f32,
}

impl<B: Backend> LayerNorm<B> {
    pub fn new(builder: &Builder<'_, B>, name: &str) -> Result<Self> {
        let config = &builder.weights.config;
        let [scale, shift] = names::weight_and_bias(name);
        Ok(Self {
            scale: builder.vector(&scale, &[config.hidden_size])?,
            shift: builder.vector(&shift, &[config.hidden_size])?,
            epsilon: config.layer_norm_eps,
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
        pass.backend.norm(pass.rows(), input, self.operands(), out)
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
        pass.backend.norm_backward(pass.rows(), input, norm, gradient, sums, out)
    }
}

pub struct SelfAttention<B: Backend> {
    pub qkv: Linear<B>,
    pub output: Linear<B>,
    pub heads: HeadLayout,
}

#[derive(Clone, Copy)]
pub struct HeadLayout {
    count: usize,
    size: usize,
}

/// Attention's activations, or their gradients.
pub struct AttentionBuffers<B: Backend> {
    qkv: B::Tensor,
    context: B::Tensor,
    log_sums: Option<B::Floats>,
}

impl HeadLayout {
    pub fn of(config: &Config) -> Self {
        Self { count: config.num_attention_heads, size: config.head_size() }
    }

    pub fn operands<'a, B: Backend>(
        self,
        pass: &Pass<'a, B>,
        qkv: &'a B::Tensor,
    ) -> Attention<'a, B> {
        let third = |nth| Columns { tensor: qkv, first: nth * self.count * self.size };
        Attention {
            queries: third(0),
            keys: third(1),
            values: third(2),
            query_spans: pass.rows(),
            key_spans: pass.rows(),
            heads: self.count,
            head_size: self.size,
            dropout: pass.mask(Site::Probabilities),
        }
    }
}

impl<B: Backend> AttentionBuffers<B> {
    pub fn new(builder: &Builder<'_, B>, for_backward: bool) -> Result<Self> {
        let config = &builder.weights.config;
        let log_sums = || builder.zeros(builder.tokens * config.num_attention_heads);
        Ok(Self {
            qkv: builder.tensor(3 * config.hidden_size)?,
            context: builder.tensor(config.hidden_size)?,
            log_sums: for_backward.then(log_sums).transpose()?,
        })
    }
}

impl<B: Backend> SelfAttention<B> {
    pub fn forward(
        &mut self,
        pass: &Pass<'_, B>,
        input: &B::Tensor,
        AttentionBuffers { qkv, context, log_sums }: &mut AttentionBuffers<B>,
        out: &mut B::Tensor,
    ) -> Result<()> {
        self.qkv.forward(pass, input, Epilogue::default(), qkv)?;
        pass.backend.attention(self.heads.operands(pass, qkv), log_sums.as_mut(), context)?;
        self.output.forward(pass, context, residual(pass, Site::AttentionOutput, input), out)
    }
}

impl<B: Training> SelfAttention<B> {
    pub fn backward(
        &mut self,
        pass: &Pass<'_, B>,
        (input, saved): (&B::Tensor, &AttentionBuffers<B>),
        gradient: &B::Tensor,
        AttentionBuffers { qkv, context, .. }: &mut AttentionBuffers<B>,
        out: &mut B::Tensor,
    ) -> Result<()> {
        let log_sums =
            saved.log_sums.as_ref().expect("the activations were made for a backward pass");
        let branch = branch(pass, Site::AttentionOutput, gradient, out)?;
        self.output.backward(pass, &saved.context, branch, GradientEpilogue::default(), context)?;
        let operands = self.heads.operands(pass, &saved.qkv);
        pass.backend.attention_backward(operands, log_sums, &saved.context, context, qkv)?;
        let epilogue = GradientEpilogue { residual: Some(gradient), ..Default::default() };
        self.qkv.backward(pass, input, qkv, epilogue, out)
    }
}

pub struct FeedForward<B: Backend> {
    pub expand: Linear<B>,
    pub contract: Linear<B>,
}

/// The feed-forward block's activations, or their gradients.
pub struct FeedForwardBuffers<B: Backend> {
    wide: B::Tensor,
    before_gelu: Option<B::Tensor>,
}

impl<B: Backend> FeedForwardBuffers<B> {
    pub fn new(builder: &Builder<'_, B>, for_backward: bool) -> Result<Self> {
        let wide = || builder.tensor(builder.weights.config.intermediate_size);
        Ok(Self { wide: wide()?, before_gelu: for_backward.then(wide).transpose()? })
    }
}

impl<B: Backend> FeedForward<B> {
    pub fn forward(
        &mut self,
        pass: &Pass<'_, B>,
        input: &B::Tensor,
        FeedForwardBuffers { wide, before_gelu }: &mut FeedForwardBuffers<B>,
        out: &mut B::Tensor,
    ) -> Result<()> {
        let (activation, pre_activation) = (Activation::Gelu, before_gelu.as_mut());
        let gelu = Epilogue { activation, pre_activation, ..Default::default() };
        self.expand.forward(pass, input, gelu, wide)?;
        self.contract.forward(pass, wide, residual(pass, Site::FeedForwardOutput, input), out)
    }
}

impl<B: Training> FeedForward<B> {
    pub fn backward(
        &mut self,
        pass: &Pass<'_, B>,
        (input, saved): (&B::Tensor, &FeedForwardBuffers<B>),
        gradient: &B::Tensor,
        FeedForwardBuffers { wide, .. }: &mut FeedForwardBuffers<B>,
        out: &mut B::Tensor,
    ) -> Result<()> {
        let branch = branch(pass, Site::FeedForwardOutput, gradient, out)?;
        let gelu =
            GradientEpilogue { gelu_input: saved.before_gelu.as_ref(), ..Default::default() };
        self.contract.backward(pass, &saved.wide, branch, gelu, wide)?;
        let epilogue = GradientEpilogue { residual: Some(gradient), ..Default::default() };
        self.expand.backward(pass, input, wide, epilogue, out)
    }
}

/// How a block ends: `input + dropout(product)`.
fn residual<'a, B: Backend>(
    pass: &Pass<'_, B>,
    site: Site,
    input: &'a B::Tensor,
) -> Epilogue<'a, B> {
    Epilogue { dropout: pass.mask(site), residual: Some(input), ..Default::default() }
}

/// The gradient of [`residual`]'s product.
fn branch<'a, B: Training>(
    pass: &Pass<'_, B>,
    site: Site,
    gradient: &'a B::Tensor,
    scratch: &'a mut B::Tensor,
) -> Result<&'a B::Tensor> {
    let Some(mask) = pass.mask(site) else { return Ok(gradient) };
    pass.backend.dropout_copy(pass.rows(), mask, gradient, scratch)?;
    Ok(scratch)
}
