//! One `Summarize` call, whose document comes in one message or in many.

use futures_util::stream::{self, BoxStream, StreamExt, TryStreamExt};
use goalsum_base::{Error, Result};
use goalsum_core::pipeline::{Extract, Input, Resume, Routed, Router, ScoredSentence, Selection};
use goalsum_core::query::USUAL_ANSWERS;
use goalsum_core::ranking::{RankOptions, RankedReport, Ranker, Source};
use goalsum_document::{FileType, Pages, Tally};
use tokio::task::block_in_place;
use tonic::Status;

use super::call::Call;
use super::method::Method;
use super::progress::Progress;
use super::proto::summarize_request::Document as Piece;
use super::proto::{Options, SummarizeResponse, Totals};
use super::reading::Reading;
use super::requests::{self, Messages, Opened};
use super::searching::Searching;
use super::upload::Upload;
use super::wire::{self, status};

type Pieces = BoxStream<'static, Result<Input>>;

pub async fn run(call: &Call, messages: Messages) -> Result<SummarizeResponse, Status> {
    respond(Summarizing::open(call, messages, Purpose::Reply).await?).await.map_err(status)
}

async fn respond(mut document: Summarizing<'_>) -> Result<SummarizeResponse> {
    let (call, Options { all_sentences, targets, .. }) = (document.call, document.options.clone());
    let (selection, limit) = (document.selection.clone(), call.limits.max_upload_bytes);
    let (mut summaries, mut all, mut held) = (selection.summaries(), Vec::new(), 0);
    while let Some(sentences) = document.next().await? {
        let held_before = held;
        for sentence in sentences {
            let copies = selection.extract(&sentence, &mut summaries);
            held += copies * (sentence.text.len() + size_of::<Extract>());
            if all_sentences {
                let sentence = wire::sentence(sentence, &selection, targets);
                held += wire::size(&sentence);
                all.push(sentence);
            }
        }
        if held > limit {
            let cause = format_args!("the extracts pass the limit of {limit} bytes; use Score");
            return Err(Error::limit(cause).within("max_upload_bytes"));
        }
        call.lease.hold(held - held_before)?;
    }
    let fingerprint = std::mem::take(&mut document.fingerprint);
    let (report, totals) = document.finish()?;
    let passages = report.summaries.iter().flat_map(|summary| &summary.passages);
    call.lease.hold(passages.map(|it| size_of_val(it) + it.text.len()).sum())?;
    let summaries = summaries.into_iter().zip(report.summaries);
    Ok(SummarizeResponse {
        summaries: summaries.map(|(all, ranked)| wire::summary(all, ranked, targets)).collect(),
        fingerprint,
        totals: Some(totals),
        warnings: report.warnings,
        pages: report.pages,
        sentences: all,
        title: report.title,
        year: report.year.unwrap_or_default().into(),
        counted_sentences: report.sentences as u64,
        selected_sentences: report.selected as u64,
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Reply,
    /// The page needs more of each summary, and the targets wherever the model has them.
    Page,
}

/// A document that is being scored and ranked.
pub struct Summarizing<'a> {
    /// How many it has, if it was read whole.
    pub sentences: Option<usize>,
    call: &'a Call,
    options: Options,
    fingerprint: String,
    selection: Selection,
    scorer: Scorer,
    ranker: Ranker,
    source: Source,
    languages: Tally,
    progress: Progress,
}

enum Scorer {
    Goals(Box<Routed<Pieces>>),
    Queries(Box<Searching>),
}

impl<'a> Summarizing<'a> {
    pub async fn open(
        call: &'a Call,
        messages: Messages,
        purpose: Purpose,
    ) -> Result<Self, Status> {
        let Opened { options, file_name, pieces } =
            requests::summarize(messages).await.map_err(status)?;
        let (progress, options) = (Progress::start(), options.unwrap_or_default());
        let Reading { mut router, search, language, selection } =
            Reading::open(call, Method::Summarize, &options).await?;
        let fingerprint = router.settings().fingerprint.clone();
        // Queries are read by the first model's encoder alone.
        if language.is_some() || search.is_some() {
            router = Router::new(router.pipeline(language.filter(|_| search.is_none())).await);
        }
        let (input, source, sentences) =
            read(call, &router, pieces, file_name, &options.pages).await.map_err(status)?;

        let usual_top = if search.is_some() { USUAL_ANSWERS } else { RankOptions::USUAL_TOP };
        let top = Some(options.top.map_or(usual_top, |top| top as usize)).filter(|&top| top > 0);
        let ranking = match purpose {
            Purpose::Reply => RankOptions { top, targets: options.targets, for_page: false },
            Purpose::Page => {
                RankOptions::page(search.is_none() && router.settings().details.targets)
            }
        };
        let (ranker, scorer) = match search {
            Some(search) => (
                Ranker::for_queries(&selection, ranking),
                Scorer::Queries(Box::new(Searching::new(search, input, Resume::default()))),
            ),
            None => {
                (Ranker::new(&selection, ranking), Scorer::Goals(Box::new(router.score(input))))
            }
        };
        Ok(Self {
            sentences,
            call,
            options,
            fingerprint,
            selection,
            scorer,
            ranker,
            source,
            languages: router.languages().tally(),
            progress,
        })
    }

    /// The next sentences, which the ranking has seen.
    pub async fn next(&mut self) -> Result<Option<Vec<ScoredSentence>>> {
        let sentences = match &mut self.scorer {
            Scorer::Goals(routed) => routed.try_next().await?,
            Scorer::Queries(searching) => searching.next().await?.map(|(sentences, _)| sentences),
        };
        let (Some(sentences), mut kept) = (sentences, 0) else { return Ok(None) };
        self.progress.add(&sentences);
        for sentence in &sentences {
            self.languages.add_marked(&sentence.text, sentence.foreign_language);
            kept += self.ranker.add(sentence);
        }
        self.call.lease.hold(kept)?;
        Ok(Some(sentences))
    }

    pub fn finish(self) -> Result<(RankedReport, Totals)> {
        let Self { scorer, ranker, mut source, languages, progress, .. } = self;
        languages.check()?;
        let totals = progress.finish(match scorer {
            Scorer::Goals(routed) => routed.totals(),
            Scorer::Queries(searching) => searching.totals(),
        });
        let Totals { foreign_sentences: foreign, sentences: all, .. } = totals;
        source.warnings.extend((foreign > 0).then(|| {
            format!("left out: {foreign} of {all} sentences, in a language that is not the model's")
        }));
        Ok((block_in_place(|| ranker.finish(source)), totals))
    }
}

/// Plain text comes as it arrives. Any other file is read whole, and its sentences are counted.
async fn read(
    call: &Call,
    router: &Router,
    pieces: BoxStream<'static, Result<Piece>>,
    file_name: String,
    pages: &str,
) -> Result<(Pieces, Source, Option<usize>)> {
    let pages: Option<Pages> = (!pages.is_empty()).then(|| pages.parse()).transpose()?;
    let mut upload = Upload::new(pieces, call.limits.max_upload_bytes);
    let file_type = upload.file_type(file_name.as_ref()).await?;
    let mut source = Source { document: file_name, ..Source::default() };
    let unless_paged = pages.is_some().then(|| Pages::NOT_A_PDF.to_owned());
    if file_type == FileType::Text {
        source.warnings.extend(unless_paged);
        return Ok((upload.text().map_ok(Input::Text).boxed(), source, None));
    }
    let whole = upload.read_whole(call, file_type, &pages.unwrap_or_default()).await?;
    // Before any of the device's time is spent on it.
    block_in_place(|| router.languages().check(whole.units.iter().map(|unit| &*unit.text)))?;
    source.warnings.extend(unless_paged.filter(|_| whole.pages == 0));
    source.warnings.extend(whole.warnings);
    let (source, count) = (
        Source { title: whole.title, year: whole.year, pages: whole.pages, ..source },
        whole.units.len(),
    );
    Ok((stream::iter([Ok(Input::Units(whole.units))]).boxed(), source, Some(count)))
}
