//! A post-norm Transformer encoder layer.

use goalsum_backend::{AttentionShape, Backend, LayerTail, Shape, Training, Workload};
use goalsum_base::Result;

use super::Pass;
use super::blocks::{
    AttentionBuffers, FeedForward, FeedForwardBuffers, HeadLayout, LayerNorm, SelfAttention,
};
use super::linear::Linear;
use super::parameter::{Builder, Parameters, Trained, Vector};

#[derive(Clone, Copy)]
pub struct LayerSize {
    pub heads: HeadLayout,
    /// The width inside the feed-forward block.
    pub intermediate: usize,
    pub epsilon: f32,
}

impl LayerSize {
    /// Of the four linears, in the order in which they run.
    pub fn shapes(self) -> [Shape; 4] {
        let (hidden, intermediate) = (self.heads.width(), self.intermediate);
        [(3 * hidden, hidden), (hidden, hidden), (intermediate, hidden), (hidden, intermediate)]
            .map(|(outputs, inputs)| Shape { outputs, inputs })
    }

    pub fn add_to(self, workload: &mut Workload, relative_bias: bool) {
        let HeadLayout { count: heads, size: head_size, causal, .. } = self.heads;
        workload.add_attention(AttentionShape { heads, head_size, causal, relative_bias });
        self.shapes().into_iter().for_each(|shape| workload.add_linear(shape, None));
    }

    pub fn linears<B: Backend>(
        self,
        builder: &Builder<'_, B, impl Parameters>,
        names: &[String; 4],
    ) -> Result<[Linear<B>; 4]> {
        let linear = |nth: usize| Linear::new(builder, &names[nth], self.shapes()[nth]);
        Ok([linear(0)?, linear(1)?, linear(2)?, linear(3)?])
    }

    pub fn norm<B: Backend>(
        self,
        builder: &Builder<'_, B, impl Parameters>,
        name: &str,
    ) -> Result<LayerNorm<B>> {
        LayerNorm::new(builder, name, self.heads.width(), self.epsilon)
    }
}

pub struct Layer<B: Backend> {
    pub attention: SelfAttention<B>,
    pub attention_norm: LayerNorm<B>,
    pub feed_forward: FeedForward<B>,
    pub output_norm: LayerNorm<B>,
}

pub struct LayerActivations<B: Backend> {
    pub attention: AttentionBuffers<B>,
    pub attention_sum: B::Tensor,
    pub attended: B::Tensor,
    pub feed_forward: FeedForwardBuffers<B>,
    pub output_sum: B::Tensor,
    for_backward: bool,
}

/// What a backward pass writes, layer after layer.
pub struct Gradients<B: Backend> {
    /// Starts as the gradient of the last layer's output.
    pub hidden: B::Tensor,
    pub sum: B::Tensor,
    pub attention: AttentionBuffers<B>,
    pub feed_forward: FeedForwardBuffers<B>,
}

impl<B: Backend> Layer<B> {
    pub fn forward(
        &self,
        pass: &Pass<'_, B>,
        input: &B::Tensor,
        bias: Option<&Vector<B>>,
        a: &mut LayerActivations<B>,
        out: &mut B::Tensor,
    ) -> Result<()> {
        self.forward_for(pass, pass.rows, input, bias, a, out)
    }

    /// [`Self::forward`], where only the `wanted` rows of `out` need be right.
    pub fn forward_for(
        &self,
        pass: &Pass<'_, B>,
        wanted: &B::Sequences,
        input: &B::Tensor,
        bias: Option<&Vector<B>>,
        a: &mut LayerActivations<B>,
        out: &mut B::Tensor,
    ) -> Result<()> {
        let context = self.attention.attend(pass, wanted, input, bias, &mut a.attention)?;
        let tail = self.tail(input, context).filter(|_| !a.for_backward && pass.dropout.is_none());
        if let Some(fused) = tail.and_then(|tail| pass.backend.layer_tail(wanted, tail, out)) {
            return fused;
        }
        self.attention.project(pass, input, context, &mut a.attention_sum)?;
        self.attention_norm.forward(pass, &a.attention_sum, &mut a.attended)?;
        self.feed_forward.forward(pass, &a.attended, &mut a.feed_forward, &mut a.output_sum)?;
        self.output_norm.forward(pass, &a.output_sum, out)
    }

    /// `None` if an adapter runs beside one of its linears.
    fn tail<'a>(
        &'a self,
        input: &'a B::Tensor,
        context: &'a B::Tensor,
    ) -> Option<LayerTail<'a, B>> {
        Some(LayerTail {
            input,
            context,
            output: self.attention.output.operands()?,
            attention_norm: self.attention_norm.operands(),
            ffn_up: self.feed_forward.ffn_up.operands()?,
            ffn_down: self.feed_forward.ffn_down.operands()?,
            output_norm: self.output_norm.operands(),
        })
    }

    /// Turns `hidden` from the gradient of the layer's output into that of its input.
    pub fn backward(
        &mut self,
        pass: &Pass<'_, B>,
        (input, a): (&B::Tensor, &LayerActivations<B>),
        bias: Option<&mut Vector<B>>,
        Gradients { hidden, sum, attention, feed_forward }: &mut Gradients<B>,
    ) -> Result<()>
    where
        B: Training,
    {
        self.output_norm.backward(pass, &a.output_sum, hidden, sum)?;
        let saved = (&a.attended, &a.feed_forward);
        self.feed_forward.backward(pass, saved, sum, feed_forward, hidden)?;
        self.attention_norm.backward(pass, &a.attention_sum, hidden, sum)?;
        self.attention.backward(pass, (input, &a.attention), sum, bias, attention, hidden)
    }

    /// The names of `linears` and `norms` come in the order in which they run.
    pub fn new(
        builder: &Builder<'_, B, impl Parameters>,
        size: LayerSize,
        linears: [String; 4],
        norms: [String; 2],
    ) -> Result<Self> {
        let [qkv, output, ffn_up, ffn_down] = size.linears(builder, &linears)?;
        Ok(Self {
            attention: SelfAttention { qkv, output, heads: size.heads, pre_norm: None },
            attention_norm: size.norm(builder, &norms[0])?,
            feed_forward: FeedForward { ffn_up, ffn_down },
            output_norm: size.norm(builder, &norms[1])?,
        })
    }

    pub fn trained(&mut self) -> impl Iterator<Item = Trained<'_, B>> {
        let linears = self.attention.trained().chain(self.feed_forward.trained());
        linears.chain(self.attention_norm.trained()).chain(self.output_norm.trained())
    }
}

impl<B: Backend> LayerActivations<B> {
    pub fn new(
        builder: &Builder<'_, B, impl Parameters>,
        size: LayerSize,
        for_backward: bool,
    ) -> Result<Self> {
        let hidden = || builder.tensor(size.heads.width());
        Ok(Self {
            attention: AttentionBuffers::new(builder, size.heads, for_backward)?,
            attention_sum: hidden()?,
            attended: hidden()?,
            feed_forward: FeedForwardBuffers::new(builder, size.intermediate, for_backward)?,
            output_sum: hidden()?,
            for_backward,
        })
    }
}

impl<B: Backend> Gradients<B> {
    pub fn sized(builder: &Builder<'_, B, impl Parameters>, size: LayerSize) -> Result<Self> {
        let hidden = || builder.tensor(size.heads.width());
        Ok(Self {
            hidden: hidden()?,
            sum: hidden()?,
            attention: AttentionBuffers::new(builder, size.heads, false)?,
            feed_forward: FeedForwardBuffers::new(builder, size.intermediate, false)?,
        })
    }
}
