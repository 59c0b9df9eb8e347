//! BART on one device, with continuous batching: a prompt joins the others as soon as the KV
//! cache has room, and leaves at the token where it ends or is cancelled.

use std::path::PathBuf;

use goalsum_backend::{DeviceInfo, DeviceOptions};
use goalsum_base::Result;

use super::Cache;
use crate::model::bart::{Bart, Encoder, Fingerprints, Generated, Generator, Settings};
use crate::scheduler::{Claims, Worker};

pub struct Prompt {
    query: usize,
    source: Vec<u32>,
    settings: Settings,
    /// What the generator knows it by, once a worker has claimed it.
    tag: u64,
}

pub struct Completion {
    pub query: usize,
    pub tokens: Vec<u32>,
    pub logits: Vec<f32>,
}

impl Prompt {
    pub fn new(query: usize, source: Vec<u32>, settings: Settings) -> Self {
        Self { query, source, settings, tag: 0 }
    }

    /// Its part of the KV cache.
    pub fn cache_tokens(&self) -> usize {
        self.source.len() + self.settings.num_beams * self.settings.max_length
    }
}

pub struct Generating {
    encoder: Box<dyn Encoder>,
    generator: Generator<u64>,
    cache: Option<Cache>,
    claimed: u64,
}

impl Generating {
    pub fn open(
        bart: &Bart,
        device: DeviceOptions,
        cache: Option<&(PathBuf, Fingerprints)>,
        keeps_logits: bool,
    ) -> Result<(Self, DeviceInfo)> {
        let (mut encoder, mut generator) = (bart.encoder(device)?, bart.generator(device)?);
        generator.traces = keeps_logits;
        let info = generator.info();
        let cache = cache.map(|(folder, model)| Cache::new(folder, model, info.precision));
        if let Some(cache) = &cache {
            encoder = cache.clone().before(encoder, bart.config().d_model);
        }
        Ok((Self { encoder, generator, cache, claimed: 0 }, info))
    }
}

impl Worker<Prompt, Completion> for Generating {
    /// Encodes one prompt if the next has room, and otherwise decodes a token of each.
    fn step(&mut self, claims: &mut Claims<Prompt, Completion>) -> Result<()> {
        let Self { encoder, generator, cache, claimed } = self;
        while let Some(cancelled) = claims.pop_cancelled() {
            generator.abandon(|&tag| tag == cancelled.tag);
        }
        let has_room = |it: &Prompt| generator.has_room(it.source.len(), &it.settings);
        if let Some(Prompt { query, source, settings, tag }) = claims.take_if(has_room) {
            *claimed += 1;
            *tag = *claimed;
            let known = cache.as_ref().map_or(Ok(None), |cache| cache.answer(source, settings))?;
            let Some(tokens) = known else {
                return generator.start(*tag, source.len(), &encoder.read(source)?, *settings);
            };
            let completion = Completion { query: *query, tokens, logits: Vec::new() };
            claims.finish(claims.jobs().len() - 1, Ok(completion));
            return Ok(());
        }
        for Generated { tag, tokens, logits } in generator.step()? {
            let at = claims.jobs().iter().position(|job| job.work.tag == tag);
            let at = at.expect("each text is a claimed prompt's");
            let Prompt { query, source, settings, .. } = &claims.jobs()[at].work;
            cache.iter().try_for_each(|cache| cache.keep_answer(source, settings, &tokens))?;
            claims.finish(at, Ok(Completion { query: *query, tokens, logits }));
        }
        Ok(())
    }
}
