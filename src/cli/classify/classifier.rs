//! Where a batch of texts is scored: by a model in this process, or by a server.

use goalsum_base::{Error, Result};
use goalsum_core::details::Statement;
use goalsum_core::labels::{Goal, Labels};
use goalsum_core::pipeline::{Router, ScoredSentence, Selection};
use goalsum_document::{Language, Languages};

use super::Args;
use crate::built_in::Downloads;
use crate::service::Client;
use crate::service::proto::{Classification, ClassifyRequest, Options};

/// Batches under way, so that the device works while one ends and another begins.
const AT_ONCE: usize = 4;

pub struct Classifier {
    scorer: Scorer,
    selection: Selection,
    /// All that its models read.
    pub languages: Languages,
}

enum Scorer {
    Local(Box<Router>, Option<Language>),
    Remote(Box<Client>, Box<Options>),
}

impl Classifier {
    pub async fn open(args: &Args) -> Result<Self> {
        let goals = Vec::from_iter(args.goals.iter().copied().map(Goal));
        let (classifier, has_targets) = match &args.server {
            None => {
                let router = args.model.router(Downloads::Allowed)?;
                let (settings, languages) = (router.settings(), router.languages());
                let (selection, details) = (settings.selection(&goals, &[])?, settings.details);
                let scorer = Scorer::Local(Box::new(router), args.language);
                (Self { scorer, selection, languages }, details.targets)
            }
            Some(servers) => {
                let client = args.model.connect(servers, &args.access).await?;
                let (selection, languages) = (client.selection(&goals)?, client.languages());
                let options = Options {
                    model: client.model().name.clone(),
                    goals: args.goals.clone(),
                    language: args.language.map_or("", Language::code).into(),
                    targets: args.targets,
                    ..Options::default()
                };
                let has_targets = client.model().has_targets;
                let scorer = Scorer::Remote(Box::new(client), Box::new(options));
                (Self { scorer, selection, languages }, has_targets)
            }
        };
        if args.targets && !has_targets {
            return Err(Error::usage("--targets needs a model that was trained with targets"));
        }
        if let Some(language) = args.language.filter(|&it| !classifier.languages.contains(it)) {
            let codes = classifier.languages.codes().join(", ");
            return Err(Error::usage(format_args!("the model reads {codes}, and not {language}")));
        }
        Ok(classifier)
    }

    pub fn labels(&self) -> &Labels {
        self.selection.labels()
    }

    /// How many batches it should be given at a time.
    pub fn at_once(&self) -> usize {
        let Scorer::Remote(client, _) = &self.scorer else { return AT_ONCE };
        let permits = client.model().limits.as_ref().map_or(1, |it| it.max_tenant_streams);
        (permits as usize).clamp(1, AT_ONCE)
    }

    pub async fn classify(&self, texts: Vec<String>) -> Result<Vec<Classification>> {
        match &self.scorer {
            Scorer::Local(router, language) => {
                let (scored, _) = router.classify(texts, *language).await?;
                Ok(scored.into_iter().map(|text| self.select(text)).collect())
            }
            Scorer::Remote(client, options) => {
                client.classify(&ClassifyRequest { texts, options: Some(*options.clone()) }).await
            }
        }
    }

    fn select(&self, text: ScoredSentence) -> Classification {
        let code = |language: Option<Language>| language.map_or("", Language::code).into();
        Classification {
            index: text.index as u64,
            goals: self.selection.goals(&text).map(|goal| goal.0).collect(),
            targets: self.selection.targets(&text).iter().map(|it| it.code().into()).collect(),
            statement: text.statement.map_or("", Statement::name).into(),
            language: code(text.language),
            foreign_language: code(text.foreign_language),
            scores: text.scores,
        }
    }
}
