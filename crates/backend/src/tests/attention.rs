//! Attention, forward and backward: the encoder's own, and with every option.

use super::attention_reference::{Inputs, Layout};
use super::case::{Case, Expected, Loaded, MASK, Size, expected};
use crate::{Attention, AttentionGradients, Backend, Columns, Dropout, RelativeBias, Training};

/// Plain self-attention over rows of packed queries, keys and values.
pub fn packed<'a, B: Backend>(
    heads: usize,
    head_size: usize,
    sequences: &'a B::Sequences,
    tensor: &'a B::Tensor,
) -> Attention<'a, B> {
    let part = |nth: usize| Columns { tensor, first: nth * heads * head_size };
    Attention {
        queries: part(0),
        keys: part(1),
        values: part(2),
        query_sequences: sequences,
        key_sequences: sequences,
        heads,
        head_size,
        causal: false,
        bias: None,
        dropout: None,
    }
}

/// Tensors with rows of `width`, side by side.
fn pack<T: Copy>(parts: &[&[T]], width: usize) -> Vec<T> {
    let row = |first| parts.iter().flat_map(move |part| &part[first..first + width]);
    (0..parts[0].len()).step_by(width).flat_map(row).copied().collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Choice {
    Causal,
    Biased,
    /// Inputs so large that scores pass 88, where a careless exponential overflows.
    Sharp,
}

/// One attention's inputs, on the host and on the device.
struct Trial<'a, B: Backend> {
    layout: Layout,
    choices: &'a [Choice],
    inputs: Inputs<f32>,
    queries: &'a Loaded<B>,
    /// If they are not the queries' own.
    keys: Option<&'a Loaded<B>>,
    tensors: Vec<B::Tensor>,
    bias: B::Floats,
}

impl<'a, B: Backend> Trial<'a, B> {
    fn new(
        case: &Case<B>,
        queries: &'a Loaded<B>,
        keys: Option<&'a Loaded<B>>,
        (heads, size, choices): (usize, usize, &'a [Choice]),
    ) -> Self {
        let (width, reach) =
            (heads * size, if choices.contains(&Choice::Sharp) { 8.0 } else { 2.0 });
        let memory = keys.unwrap_or(queries);
        let [q, k, v] = [queries, memory, memory].map(|side| case.values(side.rows * width, reach));
        let bias_reach = if choices.contains(&Choice::Biased) { 3.0 } else { 0.0 };
        let (table, bias) = case.random_floats(RelativeBias::BUCKETS * heads, bias_reach);
        let layout = Layout {
            query_sequences: queries.windows(),
            key_sequences: memory.windows(),
            heads,
            size,
            causal: choices.contains(&Choice::Causal),
            dropout: None,
        };
        let inputs = [q, k, v, table];
        let mut trial = Self { layout, choices, inputs, queries, keys, tensors: Vec::new(), bias };
        let tensor = |parts: &&[usize]| {
            let parts: Vec<_> = parts.iter().map(|&part| &trial.inputs[part][..]).collect();
            case.tensor(&pack(&parts, width), parts.len() * width)
        };
        trial.tensors = trial.packing().iter().map(tensor).collect();
        trial
    }

    /// Which inputs each tensor holds.
    fn packing(&self) -> &'static [&'static [usize]] {
        if self.keys.is_some() { &[&[0], &[1, 2]] } else { &[&[0, 1, 2]] }
    }

    fn width(&self) -> usize {
        self.layout.heads * self.layout.size
    }

    fn operands(&self) -> Attention<'_, B> {
        let Layout { heads, size, causal, dropout, .. } = self.layout;
        let bias = self.choices.contains(&Choice::Biased).then_some(&self.bias);
        let own = Attention {
            causal,
            dropout,
            bias,
            ..packed(heads, size, self.queries.sequences(), &self.tensors[0])
        };
        let Some(keys) = self.keys else { return own };
        let part = |first| Columns { tensor: &self.tensors[1], first };
        Attention {
            keys: part(0),
            values: part(self.width()),
            key_sequences: keys.sequences(),
            ..own
        }
    }

    fn name(&self) -> String {
        format!("{:?}, {:?}", self.layout, self.choices)
    }

    fn check_forward(&self, case: &Case<B>) {
        let mut out = case.poisoned_tensor(self.queries.rows, self.width());
        case.backend.attention(self.operands(), None, &mut out).unwrap();
        let [expected] = expected!(case, |p| {
            [p.attention(&self.layout, &self.inputs.each_ref().map(|input| p.of(input)))]
        });
        case.check_tensor(&self.name(), &out, &expected);
    }

    /// With the forward pass of training, whose `logsumexp` only the backend itself can read.
    fn check_backward(&mut self, case: &Case<B>, dropout: Option<Dropout>)
    where
        B: Training,
    {
        self.layout.dropout = dropout;
        let (backend, rows, width) = (&case.backend, self.queries.rows, self.width());
        let gradient = case.random_tensor(rows, width, 1.0);
        let mut logsumexp = case.poisoned_floats(rows, self.layout.heads);
        let mut output = case.poisoned_tensor(rows, width);
        let mut queries = case.poisoned_tensor(rows, self.packing()[0].len() * width);
        let mut others = self.keys.map(|keys| case.poisoned_tensor(keys.rows, 2 * width));
        let (start, mut table) = case.random_floats(self.inputs[3].len(), 1.0);
        let bias = self.operands().bias.map(|_| &mut table);
        let out =
            AttentionGradients { queries: &mut queries, keys_and_values: others.as_mut(), bias };
        backend.attention(self.operands(), Some(&mut logsumexp), &mut output).unwrap();
        backend.attention_backward(self.operands(), &logsumexp, &output, &gradient.1, out).unwrap();

        let [expected_output, expected @ .., expected_table] = expected!(case, |p| {
            let inputs = self.inputs.each_ref().map(|input| p.of(input));
            let output = p.attention(&self.layout, &inputs);
            let [q, k, v, table] =
                p.attention_backward(&self.layout, &inputs, &output, &p.of(&gradient.0));
            [output, q, k, v, super::reference::add(&table, &p.of(&start))]
        });
        case.check_tensor(&format!("the output of {}", self.name()), &output, &expected_output);
        for (tensor, parts) in [queries].iter().chain(&others).zip(self.packing()) {
            let parts =
                parts.iter().map(|&part| (&expected[part].exact[..], &expected[part].plain[..]));
            let (exact, plain): (Vec<_>, Vec<_>) = parts.unzip();
            let expected = Expected { exact: pack(&exact, width), plain: pack(&plain, width) };
            case.check_tensor(&self.name(), tensor, &expected);
        }
        if self.operands().bias.is_some() {
            case.check_floats(&format!("the bias of {}", self.name()), &table, &expected_table);
        }
    }
}

/// Every batch with the head sizes of BERT and MiniLM.
fn plain_trials<B: Backend>(case: &Case<B>, mut test: impl FnMut(Trial<B>)) {
    for loaded in case.batches() {
        let heads = if case.size == Size::Full && loaded.rows < 500 { 3 } else { 2 };
        for shape in [(heads, 32, &[][..]), (1, 64, &[]), (1, 32, &[Choice::Sharp])] {
            test(Trial::new(case, &loaded, None, shape));
        }
    }
}

/// Other head sizes, masks and biases; then the same across two batches, with more keys than
/// queries and with fewer. The long windows reach past the last bucket's first distance.
fn general_trials<B: Backend>(case: &Case<B>, mut test: impl FnMut(Trial<B>)) {
    use Choice::*;
    let [short, long] = [[33, 1, 65], [64, 3, 150]].map(|lengths| case.load(&lengths));
    for (queries, keys, shape) in [
        (&short, None, (2, 48, &[][..])),
        (&short, None, (2, 96, &[])),
        (&long, None, (1, 64, &[Causal])),
        (&long, None, (2, 64, &[Biased])),
        (&short, None, (3, 8, &[Biased])),
        (&short, Some(&long), (1, 64, &[])),
        (&long, Some(&short), (2, 32, &[])),
        (&short, Some(&long), (1, 80, &[Causal])),
    ] {
        test(Trial::new(case, queries, keys, shape));
    }
}

pub fn attention<B: Backend>(case: &Case<B>) {
    plain_trials(case, |trial| trial.check_forward(case));
}

pub fn general_attention<B: Backend>(case: &Case<B>) {
    general_trials(case, |trial| trial.check_forward(case));
}

/// Every operand at its greatest, and every key with the greatest weight.
pub fn the_largest_sums<B: Backend>(case: &Case<B>) {
    for (length, size, value) in [(128, 32, 3.0), (256, 64, -3.0), (1024, 32, 3.0), (5, 32, 0.0)] {
        let loaded = case.load(&[length]);
        let qkv = case.tensor(&vec![value; length * 3 * size], 3 * size);
        let mut out = case.poisoned_tensor(length, size);
        case.backend.attention(packed(1, size, loaded.sequences(), &qkv), None, &mut out).unwrap();
        let out = case.backend.read_tensor(&out).unwrap();
        assert!(out[..length * size].iter().all(|out| (out - value).abs() < 1e-4), "{length} keys");
    }
}

pub fn attention_backward<B: Training>(case: &Case<B>) {
    plain_trials(case, |mut trial| {
        // One row's plain gradient is exact, which sets no bound. Another batch has such a window.
        if trial.queries.rows > 1 {
            trial.check_backward(case, None);
            trial.check_backward(case, Some(MASK));
        }
    });
}

pub fn general_attention_backward<B: Training>(case: &Case<B>) {
    let mut masks = [Some(MASK), None].into_iter().cycle();
    general_trials(case, |mut trial| trial.check_backward(case, masks.next().unwrap()));
}

/// As BART's decoder meets its longest source, and the other way round.
pub fn the_longest_sequences<B: Training>(case: &Case<B>) {
    let [few, most] = [40, Dropout::KEY_STRIDE as usize].map(|length| case.load(&[length]));
    Trial::new(case, &few, Some(&most), (1, 64, &[])).check_backward(case, Some(MASK));
    Trial::new(case, &most, Some(&few), (1, 64, &[])).check_backward(case, Some(MASK));
}
