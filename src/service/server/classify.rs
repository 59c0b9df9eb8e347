//! One `Classify` call.

use goalsum_core::pipeline::ScoredSentence;
use tonic::Status;

use super::call::Call;
use super::method::Method;
use super::progress::Progress;
use super::proto::{Classification, ClassifyResponse};
use super::reading::Reading;
use super::requests::{self, Messages};
use super::wire::{self, status};

pub async fn run(call: &Call, messages: Messages) -> Result<ClassifyResponse, Status> {
    let request = requests::classify(messages).await.map_err(status)?;
    let mut progress = Progress::start();
    let options = request.options.unwrap_or_default();
    let Reading { router, language, selection, .. } =
        Reading::open(call, Method::Classify, &options).await?;
    let (texts, totals) = router.classify(request.texts, language).await.map_err(status)?;
    progress.add(&texts);
    let size = |text: &ScoredSentence| size_of::<Classification>() + size_of_val(&text.scores[..]);
    call.lease.hold(texts.iter().map(size).sum()).map_err(status)?;
    let result = |text| {
        let text = wire::sentence(text, &selection, options.targets);
        Classification {
            index: text.index,
            scores: text.scores,
            goals: text.goals,
            foreign_language: text.foreign_language,
            language: text.language,
            statement: text.statement,
            targets: text.targets,
        }
    };
    Ok(ClassifyResponse {
        results: texts.into_iter().map(result).collect(),
        fingerprint: router.settings().fingerprint.clone(),
        totals: Some(progress.finish(totals)),
    })
}
