//! Many searches on one decoder. Each step reads the weights once for all of them, and a text may
//! start or end at any step. No text depends on the others.

use goalsum_backend::{
    self as backend, DeviceInfo, DeviceOptions, LOGITS_TAIL, Purpose, on_backend,
};
use goalsum_base::{Error, Result};

use super::decoder::{Decode, Decoder, ENTRIES, ROWS, Step};
use super::search::{Logits, Search};
use super::{Bart, Settings};

/// Each text carries a `T`, by which its caller knows it.
pub struct Generator<T> {
    decoder: Box<dyn Decode>,
    vocabulary: usize,
    padded_vocabulary: usize,
    /// In order, so that a text's entries mostly lie together.
    free: Vec<u32>,
    texts: Vec<Text<T>>,
    /// Whether to keep the logits of greedy searches.
    pub traces: bool,
}

struct Text<T> {
    tag: T,
    search: Search,
    beams: usize,
    source: Vec<u32>,
    /// `[position][beam]`.
    own: Vec<u32>,
    logits: Vec<f32>,
}

pub struct Generated<T> {
    pub tag: T,
    /// From the start token on.
    pub tokens: Vec<u32>,
    /// `[step][vocabulary]`, if the generator traces.
    pub logits: Vec<f32>,
}

impl Bart {
    pub fn generator<T>(&self, options: DeviceOptions) -> Result<Generator<T>> {
        let workload = self.workload(Purpose::Inference);
        let decoder =
            backend::open_with(options, &workload, |opened| -> Result<Box<dyn Decode>> {
                on_backend!(opened, |backend| Ok(Box::new(Decoder::new(backend, &self.weights)?)))
            })?;
        Ok(Generator {
            decoder,
            vocabulary: self.config().vocab_size,
            padded_vocabulary: self.config().padded_vocabulary(),
            free: (0..ENTRIES as u32).collect(),
            texts: Vec::new(),
            traces: false,
        })
    }
}

impl<T> Generator<T> {
    pub fn info(&self) -> DeviceInfo {
        self.decoder.info()
    }

    /// An idle generator has room for any source, under any settings that pass their check.
    pub fn has_room(&self, source_tokens: usize, settings: &Settings) -> bool {
        let rows = self.texts.iter().map(|text| text.beams).sum::<usize>() + settings.num_beams;
        rows <= ROWS && source_tokens + settings.num_beams * settings.max_length <= self.free.len()
    }

    /// Starts on a text, from the encoder's output for a source of `tokens`.
    pub fn start(
        &mut self,
        tag: T,
        tokens: usize,
        hidden: &[f32],
        settings: Settings,
    ) -> Result<()> {
        assert!(self.has_room(tokens, &settings));
        self.decoder.cache_source(hidden, &self.free[..tokens])?;
        let source = self.free.drain(..tokens).collect();
        let own = self.free.drain(..settings.num_beams * settings.max_length).collect();
        let (search, beams) = (Search::new(settings), settings.num_beams);
        self.texts.push(Text { tag, search, beams, source, own, logits: Vec::new() });
        Ok(())
    }

    pub fn abandon(&mut self, is_unwanted: impl Fn(&T) -> bool) {
        self.remove(|text| is_unwanted(&text.tag));
    }

    /// Adds a token to every text, and returns those that have ended.
    pub fn step(&mut self) -> Result<Vec<Generated<T>>> {
        if self.texts.is_empty() {
            return Ok(Vec::new());
        }
        let step = self.next_step();
        let rows = self.decoder.step(&step)?.chunks(self.padded_vocabulary + LOGITS_TAIL);
        let rows = rows.map(|row| Logits {
            values: &row[..self.vocabulary],
            logsumexp: row[self.padded_vocabulary],
        });
        let rows: Vec<_> = rows.collect();
        if !rows.iter().all(|row| row.logsumexp.is_finite()) {
            return Err(Error::model(
                "BART's numbers are no longer finite; try another --precision",
            ));
        }
        for (text, &first) in self.texts.iter_mut().zip(&step.batch.window_offsets) {
            let own = &rows[first as usize..][..text.search.beams().len()];
            if self.traces && text.beams == 1 {
                text.logits.extend(own[0].values);
            }
            text.search.advance(own);
        }
        let ended = self.remove(|text| text.search.beams().is_empty()).into_iter();
        let written = |Text { tag, search, logits, .. }| Generated {
            tag,
            tokens: search.into_best(),
            logits,
        };
        Ok(ended.map(written).collect())
    }

    fn next_step(&self) -> Step {
        let rows: usize = self.texts.iter().map(|text| text.search.beams().len()).sum();
        let mut step =
            Step { past: vec![0; 2 * rows], source: vec![0; 2 * rows], ..Step::default() };
        for text in &self.texts {
            let (beams, first) = (text.search.beams(), step.batch.tokens());
            let position = beams[0].tokens.len() - 1;
            step.batch
                .push_window([beams.iter().map(|it| it.tokens[position]).collect::<Vec<_>>()]);
            step.batch.positions[first..].fill(position as u32);
            let source = append(&mut step.source, text.source.iter().copied());
            for (nth, beam) in beams.iter().enumerate() {
                let holders = beam.ancestors.iter().chain([&nth]);
                let entries = text.own.chunks(text.beams).zip(holders).map(|(row, &it)| row[it]);
                let past = append(&mut step.past, entries);
                step.entries.push(text.own[position * text.beams + nth]);
                step.past[2 * (first + nth)..][..2].copy_from_slice(&past);
                step.source[2 * (first + nth)..][..2].copy_from_slice(&source);
            }
        }
        step
    }

    fn remove(&mut self, is_over: impl Fn(&Text<T>) -> bool) -> Vec<Text<T>> {
        let removed: Vec<_> = self.texts.extract_if(.., |text| is_over(text)).collect();
        for text in &removed {
            self.free.extend(text.source.iter().chain(&text.own));
            self.free.sort();
        }
        removed
    }
}

/// Returns where the entries start and end.
fn append(lists: &mut Vec<u32>, entries: impl Iterator<Item = u32>) -> [u32; 2] {
    let start = lists.len() as u32;
    lists.extend(entries);
    [start, lists.len() as u32]
}
