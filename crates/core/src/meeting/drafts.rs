//! A model's own answers, to be shown as history in training. One that has only seen true answers
//! there learns to copy them, and then copies its own faults.

use std::collections::HashMap;

use goalsum_backend::DeviceOptions;
use goalsum_base::Result;

use crate::model::bart::{Bart, Encoder, Generator, Overrides, Settings, Tokenizer};

pub struct Drafts {
    encoder: Box<dyn Encoder>,
    generator: Generator<()>,
    tokenizer: Tokenizer,
    settings: Settings,
    written: HashMap<Vec<u32>, String>,
}

impl Drafts {
    pub fn open(bart: &Bart, device: DeviceOptions) -> Result<Self> {
        Ok(Self {
            encoder: bart.encoder(device)?,
            generator: bart.generator(device)?,
            tokenizer: bart.tokenizer.clone(),
            settings: Settings { num_beams: 1, ..bart.settings(&Overrides::default())? },
            written: HashMap::new(),
        })
    }

    pub fn of(&mut self, source: Vec<u32>) -> Result<String> {
        if let Some(draft) = self.written.get(&source) {
            return Ok(draft.clone());
        }
        let (hidden, tokens) = (self.encoder.read(&source)?, source.len());
        self.generator.start((), tokens, &hidden, self.settings.for_source(tokens))?;
        let draft = loop {
            if let Some(ended) = self.generator.step()?.pop() {
                break self.tokenizer.decode(&ended.tokens)?;
            }
        };
        self.written.insert(source, draft.clone());
        Ok(draft)
    }
}
