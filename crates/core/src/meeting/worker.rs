//! BART on one device, with continuous batching: a prompt joins the others as soon as the KV
//! cache has room, and leaves at the token where it ends or is cancelled.

use std::path::PathBuf;

use goalsum_backend::{DeviceInfo, DeviceOptions};
use goalsum_base::{Error, ErrorKind, Result};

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

    /// Starts on the newest prompt.
    fn encode(&mut self, claims: &mut Claims<Prompt, Completion>) -> Result<()> {
        let newest = claims.jobs().len() - 1;
        let job = &claims.jobs()[newest];
        let Prompt { query, source, settings, tag } = &job.work;
        if let Some(cache) = &self.cache
            && let Some(tokens) = cache.answer(source, settings)?
        {
            claims.finish(newest, Ok(Completion { query: *query, tokens, logits: Vec::new() }));
            return Ok(());
        }
        let go_on = || match job.is_cancelled() {
            true => Err(Error::new(ErrorKind::Closed, "the call has ended")),
            false => Ok(()),
        };
        match self.encoder.read_while(source, &go_on) {
            // The next step gives it up.
            Err(error) if error.kind() == ErrorKind::Closed => Ok(()),
            hidden => self.generator.start(*tag, source.len(), &hidden?, *settings),
        }
    }

    /// Adds a token to every answer under way.
    fn decode(&mut self, claims: &mut Claims<Prompt, Completion>) -> Result<()> {
        for Generated { tag, tokens, logits } in self.generator.step()? {
            let at = claims.jobs().iter().position(|job| job.work.tag == tag);
            let at = at.expect("each text is a claimed prompt's");
            let Prompt { query, source, settings, .. } = &claims.jobs()[at].work;
            self.cache.iter().try_for_each(|cache| cache.keep_answer(source, settings, &tokens))?;
            claims.finish(at, Ok(Completion { query: *query, tokens, logits }));
        }
        Ok(())
    }
}

impl Worker<Prompt, Completion> for Generating {
    fn step(&mut self, claims: &mut Claims<Prompt, Completion>) -> Result<()> {
        while let Some(cancelled) = claims.pop_cancelled() {
            self.generator.abandon(|&tag| tag == cancelled.tag);
        }
        match claims.take_if(|it| self.generator.has_room(it.source.len(), &it.settings)) {
            Some(prompt) => {
                self.claimed += 1;
                prompt.tag = self.claimed;
                self.encode(claims)
            }
            None => self.decode(claims),
        }
    }
}
