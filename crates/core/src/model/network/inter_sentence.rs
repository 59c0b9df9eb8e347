//! BERTSum's inter-sentence Transformer: pre-norm layers over the sentences of each window.

use goalsum_backend::{Backend, Batch, Epilogue, GradientEpilogue, Training};
use goalsum_base::{Error, Result};

use super::blocks::{AttentionBuffers, HeadLayout, LayerNorm, SelfAttention, branch, residual};
use super::layer::LayerSize;
use super::linear::Linear;
use super::parameter::{Builder, Trained};
use super::{Pass, Site};
use crate::model::{Config, names};

const LAYERS: usize = 2;
const HEADS: usize = 8;
const INTERMEDIATE: usize = 2048;
const EPSILON: f32 = 1e-6;

struct Layer<B: Backend> {
    attention: SelfAttention<B>,
    norm: LayerNorm<B>,
    ffn_up: Linear<B>,
    ffn_down: Linear<B>,
}

struct LayerActivations<B: Backend> {
    attention: AttentionBuffers<B>,
    attended: B::Tensor,
    normed: B::Tensor,
    before_gelu: B::Tensor,
    intermediate: B::Tensor,
}

impl<B: Backend> Layer<B> {
    fn forward(
        &self,
        pass: &Pass<'_, B>,
        input: &B::Tensor,
        a: &mut LayerActivations<B>,
        out: &mut B::Tensor,
    ) -> Result<()> {
        self.attention.forward(pass, input, None, &mut a.attention, &mut a.attended)?;
        self.norm.forward(pass, &a.attended, &mut a.normed)?;
        self.ffn_up.forward(pass, &a.normed, Epilogue::default(), &mut a.before_gelu)?;
        let mask = pass.mask(Site::FeedForwardActivation);
        pass.backend.tanh_gelu(pass.rows, &a.before_gelu, mask, &mut a.intermediate)?;
        let epilogue = residual(pass, Site::FeedForwardOutput, &a.attended);
        self.ffn_down.forward(pass, &a.intermediate, epilogue, out)
    }

    /// Turns `hidden` from the gradient of the layer's output into that of its input.
    fn backward(
        &mut self,
        pass: &Pass<'_, B>,
        (input, a): (&B::Tensor, &LayerActivations<B>),
        InterSentenceGradients { hidden, attended, normed, intermediate, attention, .. }: &mut InterSentenceGradients<B>,
    ) -> Result<()>
    where
        B: Training,
    {
        let branch = branch(pass, Site::FeedForwardOutput, hidden, attended)?;
        self.ffn_down.backward(
            pass,
            &a.intermediate,
            branch,
            GradientEpilogue::default(),
            intermediate,
        )?;
        let mask = pass.mask(Site::FeedForwardActivation);
        pass.backend.tanh_gelu_backward(pass.rows, &a.before_gelu, mask, intermediate)?;
        self.ffn_up.backward(pass, &a.normed, intermediate, GradientEpilogue::default(), normed)?;
        self.norm.backward(pass, &a.attended, normed, attended)?;
        pass.backend.add(pass.rows, hidden, attended)?;
        self.attention.backward(pass, (input, &a.attention), attended, None, attention, hidden)
    }

    fn trained(&mut self) -> impl Iterator<Item = Trained<'_, B>> {
        let linears = self.ffn_up.trained().chain(self.ffn_down.trained());
        self.attention.trained().chain(self.norm.trained()).chain(linears)
    }
}

pub struct InterSentence<B: Backend> {
    positions: B::Floats,
    layers: Vec<Layer<B>>,
    norm: LayerNorm<B>,
}

pub struct InterSentenceActivations<B: Backend> {
    /// The layers' inputs, then the last one's output.
    hidden: Vec<B::Tensor>,
    layers: Vec<LayerActivations<B>>,
    out: B::Tensor,
}

pub struct InterSentenceGradients<B: Backend> {
    /// Starts as the gradient of the output.
    pub normed: B::Tensor,
    hidden: B::Tensor,
    attended: B::Tensor,
    intermediate: B::Tensor,
    attention: AttentionBuffers<B>,
}

impl<B: Backend> InterSentence<B> {
    pub fn new(builder: &Builder<'_, B>) -> Result<Self> {
        let (config, size) = (&builder.weights.config, size(&builder.weights.config));
        if size.heads.width() != config.hidden_size {
            return Err(Error::model(format_args!(
                "the inter-sentence Transformer needs a hidden size that is a multiple of {HEADS}, not {}",
                config.hidden_size
            )));
        }
        let layer = |nth| -> Result<_> {
            let [qkv, output, ffn_up, ffn_down] = size.linears(builder, &linears(nth))?;
            let (pre_norm, norm) = norms(nth);
            let pre_norm = pre_norm.map(|name| size.norm(builder, &name)).transpose()?;
            let attention = SelfAttention { qkv, output, heads: size.heads, pre_norm };
            Ok(Layer { attention, norm: size.norm(builder, &norm)?, ffn_up, ffn_down })
        };
        let places = config.positions().min(builder.tokens) / Batch::MIN_SENTENCE_TOKENS;
        Ok(Self {
            positions: builder.backend.adopt(sinusoids(places, config.hidden_size))?,
            layers: (0..LAYERS).map(layer).collect::<Result<_>>()?,
            norm: size.norm(builder, &last_norm())?,
        })
    }

    /// A row for each sentence, from its pooled vector.
    pub fn forward<'a>(
        &self,
        pass: &Pass<'_, B>,
        vectors: &B::Floats,
        a: &'a mut InterSentenceActivations<B>,
    ) -> Result<&'a B::Tensor> {
        let pass = pass.over(B::sentences(pass.slot));
        pass.backend.add_positions(pass.rows, vectors, &self.positions, &mut a.hidden[0])?;
        for (nth, (layer, buffers)) in self.layers.iter().zip(&mut a.layers).enumerate() {
            let (inputs, outputs) = a.hidden.split_at_mut(nth + 1);
            layer.forward(&pass.in_layer(nth), &inputs[nth], buffers, &mut outputs[0])?;
        }
        self.norm.forward(&pass, &a.hidden[LAYERS], &mut a.out)?;
        Ok(&a.out)
    }

    /// Adds to the parameters' gradients, and returns that of the pooled vectors.
    pub fn backward<'a>(
        &mut self,
        pass: &Pass<'_, B>,
        a: &InterSentenceActivations<B>,
        g: &'a mut InterSentenceGradients<B>,
    ) -> Result<&'a B::Tensor>
    where
        B: Training,
    {
        let pass = pass.over(B::sentences(pass.slot));
        self.norm.backward(&pass, &a.hidden[LAYERS], &g.normed, &mut g.hidden)?;
        for (nth, layer) in self.layers.iter_mut().enumerate().rev() {
            layer.backward(&pass.in_layer(nth), (&a.hidden[nth], &a.layers[nth]), g)?;
        }
        Ok(&g.hidden)
    }

    pub fn trained(&mut self) -> impl Iterator<Item = Trained<'_, B>> {
        self.layers.iter_mut().flat_map(Layer::trained).chain(self.norm.trained())
    }
}

impl<B: Backend> InterSentenceActivations<B> {
    pub fn new(builder: &Builder<'_, B>, for_backward: bool) -> Result<Self> {
        let (builder, size) = (builder.by_sentence(), size(&builder.weights.config));
        let hidden = || builder.tensor(size.heads.width());
        let layer = |_| {
            let attention = AttentionBuffers::new(&builder, size.heads, for_backward)?;
            Ok(LayerActivations {
                attention: attention.with_norm(hidden()?),
                attended: hidden()?,
                normed: hidden()?,
                before_gelu: builder.tensor(INTERMEDIATE)?,
                intermediate: builder.tensor(INTERMEDIATE)?,
            })
        };
        Ok(Self {
            hidden: (0..=LAYERS).map(|_| hidden()).collect::<Result<_>>()?,
            layers: (0..LAYERS).map(layer).collect::<Result<_>>()?,
            out: hidden()?,
        })
    }
}

impl<B: Backend> InterSentenceGradients<B> {
    pub fn new(builder: &Builder<'_, B>) -> Result<Self> {
        let (builder, size) = (builder.by_sentence(), size(&builder.weights.config));
        let hidden = || builder.tensor(size.heads.width());
        Ok(Self {
            normed: hidden()?,
            hidden: hidden()?,
            attended: hidden()?,
            intermediate: builder.tensor(INTERMEDIATE)?,
            attention: AttentionBuffers::new(&builder, size.heads, false)?,
        })
    }
}

pub fn size(config: &Config) -> LayerSize {
    let heads = HeadLayout::new(HEADS, config.hidden_size.div_ceil(HEADS));
    LayerSize { heads, intermediate: INTERMEDIATE, epsilon: EPSILON }
}

/// `[place, width]`: sines and cosines in turn, of wavelengths from 2 pi to 10,000 times that.
fn sinusoids(places: usize, width: usize) -> Vec<f32> {
    let value = |at: usize| {
        let (place, column) = (at / width, at % width);
        let angle = place as f64 / 1e4_f64.powf((column / 2 * 2) as f64 / width as f64);
        (if column % 2 == 0 { angle.sin() } else { angle.cos() }) as f32
    };
    (0..places * width).map(value).collect()
}

fn in_layer(layer: usize, name: &str) -> String {
    format!("{}.layer.{layer}.{name}", names::HEADS)
}

fn linears(layer: usize) -> [String; 4] {
    ["qkv", "output", "expand", "contract"].map(|name| in_layer(layer, name))
}

/// The first layer's attention has no norm before it.
fn norms(layer: usize) -> (Option<String>, String) {
    let attention = (layer > 0).then(|| in_layer(layer, "attention.LayerNorm"));
    (attention, in_layer(layer, "feed_forward.LayerNorm"))
}

fn last_norm() -> String {
    format!("{}.LayerNorm", names::HEADS)
}

/// The name and shape of every tensor.
pub fn tensors(config: &Config) -> impl Iterator<Item = (String, Vec<usize>)> {
    let linears =
        (0..LAYERS).flat_map(|layer| linears(layer).into_iter().zip(size(config).shapes()));
    let norms =
        (0..LAYERS).map(norms).flat_map(|(first, second)| first.into_iter().chain([second]));
    let norms = norms.chain([last_norm()]).flat_map(|name| names::weight_and_bias(&name));
    let linears = linears.flat_map(|(name, shape)| names::affine(&name, shape));
    linears.chain(norms.map(|name| (name, vec![config.hidden_size])))
}
