//! Cross-attention, by which a decoder layer reads the encoder's output.

use goalsum_backend::{
    Attention, AttentionGradients, Backend, Columns, Epilogue, GradientEpilogue, Shape, Training,
};
use goalsum_base::Result;

use super::Weights;
use crate::model::network::{
    Builder, HeadLayout, LayerNorm, LayerSize, Linear, Pass, Site, Trained, branch, residual,
};

/// The encoder's output, and the pass over its rows.
pub struct Memory<'a, B: Backend> {
    pub pass: &'a Pass<'a, B>,
    pub hidden: &'a B::Tensor,
}

/// `norm(input + attention(input, memory))`.
pub struct CrossAttention<B: Backend> {
    pub query: Linear<B>,
    pub key_value: Linear<B>,
    pub output: Linear<B>,
    pub norm: LayerNorm<B>,
    heads: HeadLayout,
}

/// The block's activations, or their gradients.
pub struct CrossBuffers<B: Backend> {
    /// The block's input, which the layer writes.
    pub input: B::Tensor,
    queries: B::Tensor,
    keys_and_values: B::Tensor,
    context: B::Tensor,
    logsumexp: B::Floats,
    sum: B::Tensor,
}

/// The gradient of the encoder's output, to which every decoder layer adds.
pub struct MemoryGradient<B: Backend> {
    pub sum: B::Tensor,
    pub spare: B::Tensor,
    /// Whether `sum` has yet to be written in this pass.
    pub is_empty: bool,
}

impl<B: Backend> CrossAttention<B> {
    /// `source` builds for the encoder's rows.
    pub fn new(
        [builder, source]: [&Builder<'_, B, Weights>; 2],
        size: LayerSize,
        [query, key_value, output]: [(String, Shape); 3],
        norm: &str,
    ) -> Result<Self> {
        Ok(Self {
            query: Linear::new(builder, &query.0, query.1)?,
            key_value: Linear::new(source, &key_value.0, key_value.1)?,
            output: Linear::new(builder, &output.0, output.1)?,
            norm: size.norm(builder, norm)?,
            heads: size.heads,
        })
    }

    pub fn forward(
        &self,
        pass: &Pass<'_, B>,
        memory: &Memory<'_, B>,
        a: &mut CrossBuffers<B>,
        out: &mut B::Tensor,
    ) -> Result<()> {
        self.query.forward(pass, &a.input, Epilogue::default(), &mut a.queries)?;
        self.key_value.forward(
            memory.pass,
            memory.hidden,
            Epilogue::default(),
            &mut a.keys_and_values,
        )?;
        let operands = self.operands(pass, memory, &a.queries, &a.keys_and_values);
        pass.backend.attention(operands, Some(&mut a.logsumexp), &mut a.context)?;
        let epilogue = residual(pass, Site::CrossAttentionOutput, &a.input);
        self.output.forward(pass, &a.context, epilogue, &mut a.sum)?;
        self.norm.forward(pass, &a.sum, out)
    }

    /// Turns `hidden` from the gradient of the block's output into that of its input.
    pub fn backward(
        &mut self,
        pass: &Pass<'_, B>,
        (memory, a): (&Memory<'_, B>, &CrossBuffers<B>),
        hidden: &mut B::Tensor,
        g: &mut CrossBuffers<B>,
        of_memory: Option<&mut MemoryGradient<B>>,
    ) -> Result<()>
    where
        B: Training,
    {
        self.norm.backward(pass, &a.sum, hidden, &mut g.sum)?;
        let branch = branch(pass, Site::CrossAttentionOutput, &g.sum, hidden)?;
        self.output.backward(
            pass,
            &a.context,
            branch,
            GradientEpilogue::default(),
            &mut g.context,
        )?;
        let operands = self.operands(pass, memory, &a.queries, &a.keys_and_values);
        let (queries, keys_and_values) = (&mut g.queries, Some(&mut g.keys_and_values));
        let gradients = AttentionGradients { queries, keys_and_values, bias: None };
        pass.backend.attention_backward(
            operands,
            &a.logsumexp,
            &a.context,
            &g.context,
            gradients,
        )?;
        let epilogue = GradientEpilogue { residual: Some(&g.sum), ..Default::default() };
        self.query.backward(pass, &a.input, &g.queries, epilogue, hidden)?;

        let Some(MemoryGradient { sum, spare, is_empty }) = of_memory else {
            return self.key_value.accumulate(memory.pass, memory.hidden, &g.keys_and_values);
        };
        std::mem::swap(sum, spare);
        let residual = (!std::mem::take(is_empty)).then_some(&*spare);
        let epilogue = GradientEpilogue { residual, ..Default::default() };
        self.key_value.backward(memory.pass, memory.hidden, &g.keys_and_values, epilogue, sum)
    }

    pub fn trained(&mut self) -> impl Iterator<Item = Trained<'_, B>> {
        let linears = [&mut self.query, &mut self.key_value, &mut self.output];
        linears.into_iter().flat_map(Linear::trained).chain(self.norm.trained())
    }

    fn operands<'a>(
        &self,
        pass: &Pass<'a, B>,
        memory: &Memory<'a, B>,
        queries: &'a B::Tensor,
        keys_and_values: &'a B::Tensor,
    ) -> Attention<'a, B> {
        Attention {
            keys: Columns { tensor: keys_and_values, first: 0 },
            values: Columns { tensor: keys_and_values, first: self.heads.width() },
            key_sequences: memory.pass.rows,
            causal: false,
            ..self.heads.operands(pass, queries)
        }
    }
}

impl<B: Backend> CrossBuffers<B> {
    pub fn new(
        [builder, source]: [&Builder<'_, B, Weights>; 2],
        heads: HeadLayout,
    ) -> Result<Self> {
        let hidden = || builder.tensor(heads.width());
        Ok(Self {
            input: hidden()?,
            queries: hidden()?,
            keys_and_values: source.tensor(2 * heads.width())?,
            context: hidden()?,
            logsumexp: builder.zeros(builder.tokens * heads.count)?,
            sum: hidden()?,
        })
    }
}
