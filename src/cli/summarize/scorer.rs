//! Where the scores come from: a model in this process, or a server.

use tokio_stream::StreamExt;

use super::Args;
use super::reading::Pieces;
use crate::error::Result;
use crate::labels::Labels;
use crate::pipeline::{Event, Input, Pipeline, Resume, ScoredSentence};
use crate::service::Client;

pub enum Scorer {
    Local(Pipeline),
    Remote(Box<Client>),
}

impl Scorer {
    pub async fn open(Args { server, model, access, .. }: &Args) -> Result<Self> {
        let Some(url) = server else { return model.start().map(Self::Local) };
        if model.model.is_some() || model.encoder.is_some() || model.stride.is_some() {
            tracing::warn!("--model, --encoder and --stride are ignored: the server has its own");
        }
        Ok(Self::Remote(Box::new(Client::connect(url, &access.load()?).await?)))
    }

    /// The labels and their thresholds.
    pub fn labels(&self) -> Result<(Labels, Vec<f32>)> {
        match self {
            Self::Local(pipeline) => {
                Ok((pipeline.settings().labels.clone(), pipeline.settings().thresholds.clone()))
            }
            Self::Remote(client) => client.labels(),
        }
    }

    pub async fn score(
        &self,
        pieces: Pieces,
        mut receive: impl FnMut(Vec<ScoredSentence>) -> Result<()>,
    ) -> Result<()> {
        let pipeline = match self {
            Self::Local(pipeline) => pipeline,
            Self::Remote(client) => return client.score(pieces, receive).await.map(drop),
        };
        let input = pieces.map(|piece| piece.map(Input::Units));
        let mut scoring = pipeline.score(input, Resume::default());
        while let Some(event) = scoring.try_next().await? {
            if let Event::Scored(sentences, _) = event {
                receive(sentences)?;
            }
        }
        Ok(())
    }
}
