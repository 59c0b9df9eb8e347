//! The model alone, on batches of chosen shapes.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use goalsum_backend::{Batch, DeviceInfo, DeviceOptions};
use goalsum_base::{Error, Result};
use goalsum_core::model::{Model, Profile};
use serde::Serialize;

use super::latency::Latency;
use super::time_runs;

/// About the length of a report's sentences.
const SENTENCE_TOKENS: usize = 32;
/// Far past the size at which any device stops getting faster.
const MOST_TOKENS: usize = 1 << 17;

/// A batch of equal windows, written `8x512`.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct BatchShape {
    windows: usize,
    window_tokens: usize,
}

impl BatchShape {
    fn tokens(self) -> usize {
        self.windows * self.window_tokens
    }

    /// Random words, in sentences of nearly equal lengths.
    pub(super) fn batch(self, model: &Model) -> Result<Batch> {
        let (config, tokens) = (&model.weights().config, self.window_tokens);
        if tokens > config.positions() {
            let most = config.positions();
            return Err(Error::usage(format_args!(
                "{self}: the encoder has only {most} positions"
            )));
        }
        let (mut random, mut batch) = (fastrand::Rng::with_seed(0), Batch::default());
        let sentences = tokens.div_ceil(SENTENCE_TOKENS);
        for _ in 0..self.windows {
            batch.push_window((0..sentences).map(|nth| {
                let ids = std::iter::repeat_with(|| random.u32(..config.vocab_size as u32));
                Vec::from_iter(ids.take((tokens + nth) / sentences))
            }));
        }
        Ok(batch)
    }
}

impl FromStr for BatchShape {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once('x').map(|(windows, tokens)| (windows.parse(), tokens.parse())) {
            Some((Ok(windows @ 1..), Ok(window_tokens @ Batch::MIN_SENTENCE_TOKENS..)))
                if window_tokens <= MOST_TOKENS / windows =>
            {
                Ok(Self { windows, window_tokens })
            }
            _ => Err(Error::usage(format_args!(
                "a shape is windows by tokens, as in 8x512, of at most {MOST_TOKENS} tokens in all"
            ))),
        }
    }
}

impl fmt::Display for BatchShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.windows, self.window_tokens)
    }
}

#[derive(Serialize)]
pub struct ShapeTimings<R> {
    pub(super) model: String,
    pub(super) device: DeviceInfo,
    pub(super) shapes: Vec<R>,
}

#[derive(Serialize)]
pub struct Row {
    #[serde(flatten)]
    shape: BatchShape,
    runs: usize,
    /// The median run, from ids on the host to scores on the host.
    seconds: f64,
    tokens_per_second: f64,
    share_of_ceiling: f64,
    #[serde(flatten)]
    profile: Profile,
}

/// Scores a batch of each shape: once to warm up, and then for `budget`.
pub fn run(
    model: &Model,
    options: DeviceOptions,
    shapes: &[BatchShape],
    budget: Duration,
) -> Result<ShapeTimings<Row>> {
    let batches: Vec<_> = shapes.iter().map(|shape| shape.batch(model)).collect::<Result<_>>()?;
    let largest = batches.iter().map(Batch::tokens).max().unwrap_or_default();
    let mut scorer = model.scorer_with_capacity(options, largest)?;
    let measure = |(&shape, batch): (&BatchShape, &Batch)| {
        let mut score = || scorer.submit(batch).and_then(|()| scorer.collect().map(drop));
        score()?;
        let times = Latency::of(time_runs(budget, score)?);
        let profile = model.profile(options, batch)?;
        Ok(Row {
            shape,
            runs: times.count,
            seconds: times.p50,
            tokens_per_second: shape.tokens() as f64 / times.p50,
            share_of_ceiling: flops(&profile) / times.p50 / profile.ceiling,
            profile,
        })
    };
    let shapes = shapes.iter().zip(&batches).map(measure).collect::<Result<_>>()?;
    Ok(ShapeTimings { model: model.describe(), device: scorer.info().clone(), shapes })
}

fn flops(profile: &Profile) -> f64 {
    profile.operations.iter().map(|operation| operation.flops).sum()
}

impl<R: fmt::Display> fmt::Display for ShapeTimings<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}", self.model, self.device)?;
        self.shapes.iter().try_for_each(|row| write!(f, "\n\n{row}"))
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { shape, runs, seconds, tokens_per_second, profile, .. } = self;
        write!(f, "{shape}: {tokens_per_second:.0} tokens/s, the median of {runs} runs; ")?;
        writeln!(f, "the ceiling is {:.0} GFLOP/s", profile.ceiling / 1e9)?;
        write!(f, "operation           calls          ms    GFLOP/s  of ceiling")?;
        let alone = profile.operations.iter().map(|it| (it.name, it.calls, it.seconds, it.flops));
        for (name, calls, seconds, flops) in
            alone.chain([("whole pass", 1, *seconds, flops(profile))])
        {
            write!(f, "\n{name:<19} {calls:>5} {:>11.3}", 1e3 * seconds)?;
            if flops > 0.0 {
                let rate = flops / seconds;
                write!(f, " {:>10.1} {:>10.0}%", rate / 1e9, 100.0 * rate / profile.ceiling)?;
            }
        }
        Ok(())
    }
}
