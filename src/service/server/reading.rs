//! What a call's options ask for: which model reads the text, and what is selected from it.

use goalsum_base::{Error, Result};
use goalsum_core::labels::Goal;
use goalsum_core::pipeline::{Router, Selection};
use goalsum_core::query::{self, Search};
use goalsum_document::Language;
use tonic::Status;

use super::call::Call;
use super::method::Method;
use super::models::DEFAULT_MODEL;
use super::proto::Options;
use super::wire::{self, status};

pub struct Reading {
    pub router: Router,
    /// With queries, this scores in the router's place.
    pub search: Option<Search>,
    /// The one that the caller states.
    pub language: Option<Language>,
    pub selection: Selection,
}

impl Reading {
    pub async fn open(call: &Call, method: Method, options: &Options) -> Result<Self, Status> {
        method.check(options).map_err(status)?;
        let router = call.router(&options.model).await?;
        let language = language(&router, &options.language).map_err(status)?;
        if options.queries.is_empty() {
            let selection = of_goals(&router, options).map_err(status)?;
            return Ok(Self { router, search: None, language, selection });
        }
        let selection = of_queries(options).map_err(status)?;
        let searcher = call.shared.models.searcher(call.tenant.id).await?;
        let (searcher, queries) = (searcher.for_caller(call.caller()), options.queries.clone());
        let search = blocking(move || searcher.search(&queries)).await.map_err(status)?;
        Ok(Self { router, search: Some(search), language, selection })
    }
}

/// Has another thread do `work`, so that the call can still be cut short.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let crashed = |_| Error::model("the call has crashed");
    tokio::task::spawn_blocking(work).await.map_err(crashed)?
}

fn language(router: &Router, code: &str) -> Result<Option<Language>> {
    let (Some(language), read) = (wire::language(code)?, router.languages()) else {
        return Ok(None);
    };
    if !read.is_any() && !read.codes().contains(&language.code()) {
        let codes = read.codes().join(", ");
        return Err(Error::usage(format_args!("the model reads only {codes}, and not {language}")));
    }
    Ok(Some(language))
}

fn of_goals(router: &Router, options: &Options) -> Result<Selection> {
    if options.targets && !router.settings().details.targets {
        return Err(Error::usage("this model was not trained to give targets"));
    }
    let goals: Vec<_> = options.goals.iter().copied().map(Goal).collect();
    let overrides: Vec<_> =
        options.thresholds.iter().map(|(&goal, &at)| (Goal(goal), at)).collect();
    router.settings().selection(&goals, &overrides)
}

fn of_queries(options: &Options) -> Result<Selection> {
    let Options { goals, thresholds, targets, model, queries, .. } = options;
    if !goals.is_empty() || !thresholds.is_empty() || *targets {
        return Err(Error::usage("queries take the place of goals, thresholds and targets"));
    }
    if !["", DEFAULT_MODEL].contains(&model.as_str()) {
        return Err(Error::usage("only the default model takes queries"));
    }
    query::selection(queries).map_err(Error::usage)
}
