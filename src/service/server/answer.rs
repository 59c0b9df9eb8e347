//! `Answer` calls. Each step of one is a job on a worker that no `Score` stream uses, and is
//! withdrawn when the call ends. So a call holds memory only while it holds its permits.

use std::path::PathBuf;
use std::sync::Arc;

use goalsum_backend::DeviceOptions;
use goalsum_base::{Error, ErrorKind, Result};
use goalsum_core::meeting::{
    Answer, Answerer, Encoders, History, Keep, Meeting, Options, Spans, Turn,
};
use goalsum_core::model::bart::Overrides;
use goalsum_core::scheduler::{Chores, TenantId};
use prost::Message;
use tonic::Status;

use super::call::{Call, Replies};
use super::proto::{AnswerRequest, AnswerResponse};
use super::wire;

/// What the first call loads.
#[derive(Default)]
pub struct AnswerModel {
    pub model: Option<String>,
    pub bart: Option<PathBuf>,
    pub encoders: Encoders,
    pub device: DeviceOptions,
}

pub struct Answering {
    model: Arc<AnswerModel>,
    /// One request at a time, since parsing can take many times its size.
    parser: Chores<()>,
    loader: Chores<Option<Arc<Answerer>>>,
}

impl Answering {
    pub fn start(model: AnswerModel) -> Result<Self> {
        Ok(Self {
            model: Arc::new(model),
            parser: Chores::start("parser")?,
            loader: Chores::start("loader")?.detached(),
        })
    }

    /// BART is loaded by the first call, and again by the first after it has failed.
    async fn answerer(&self, tenant: TenantId) -> Result<Arc<Answerer>> {
        let model = self.model.clone();
        let load = move |loaded: &mut Option<Arc<Answerer>>| {
            loaded.take_if(|answerer| answerer.has_failed());
            match loaded {
                Some(answerer) => Ok(answerer.clone()),
                None => Ok(loaded.insert(model.load()?).clone()),
            }
        };
        self.loader.run(tenant, 1, load).await
    }
}

impl AnswerModel {
    fn load(&self) -> Result<Arc<Answerer>> {
        let bart = crate::built_in::answer_model(self.model.as_deref(), self.bart.as_deref());
        let start =
            |bart| Answerer::start(bart, self.encoders.clone(), self.device, Keep::default());
        // No fault of the caller's, whatever its kind.
        let started =
            bart.and_then(start).map_err(|it| Error::model(it).within("cannot load BART"));
        started.inspect(|answerer| tracing::info!("answering on {}", answerer.info()))
    }
}

pub async fn run(
    answering: &Answering,
    call: &Call,
    request: AnswerRequest,
    replies: Replies<AnswerResponse>,
) -> Result<AnswerResponse, Status> {
    let tenant = call.tenant.id;
    let parsed = answering.parser.run(tenant, request.encoded_len(), |()| parse(request));
    let (meeting, options) = parsed.await.map_err(status)?;
    let answerer = answering.answerer(tenant).await.map_err(status)?;
    let mut left = meeting.queries.len();
    let mut answers = answerer.ask(tenant, meeting, &options).await.map_err(status)?;
    loop {
        let answer = call.timed("answer", answers.next()).await.map_err(status)?;
        let answer = response(answer.expect("each query is answered"));
        left -= 1;
        if left == 0 {
            return Ok(answer);
        }
        replies.send(answer).await?;
    }
}

/// A model that is missing or unfit is for the operator to mend, and no retry will help.
fn status(error: Error) -> Status {
    match error.kind() {
        ErrorKind::Model => Status::failed_precondition(error.to_string()),
        _ => wire::status(error),
    }
}

fn parse(request: AnswerRequest) -> Result<(Meeting, Options)> {
    let AnswerRequest {
        turns,
        transcript,
        queries,
        history,
        truncate,
        beams,
        min_length,
        max_length,
    } = request;
    let history = match history.as_str() {
        "" => None,
        "off" => Some(History::Off),
        "generated" => Some(History::Generated),
        _ => return Err(Error::usage("history is off or generated")),
    };
    let [beams, min_length, max_length] =
        [beams, min_length, max_length].map(|it| it.map(|it| it as usize));
    let generation = Overrides { beams, min_length, max_length, length_penalty: None };
    generation.check()?;
    let mut meeting = if transcript.is_empty() {
        Meeting::of(turns.iter().map(|turn| Turn::new(&turn.speaker, &turn.text)).collect())?
    } else if turns.is_empty() {
        let [meeting] = Meeting::parse(&transcript)?
            .try_into()
            .map_err(|_| Error::usage("send one meeting at a time"))?;
        meeting
    } else {
        return Err(Error::usage("a meeting is either turns or a transcript, not both"));
    };
    // Nothing here reads them, and each query asked would get a copy.
    meeting.queries.iter_mut().for_each(|query| query.reference = None);
    meeting.ask(&queries);
    meeting.check_queries()?;
    Ok((meeting, Options { history, spans: Spans::Given, max_tokens: None, truncate, generation }))
}

fn response(answer: Answer) -> AnswerResponse {
    let numbers = |turns: Vec<usize>| turns.into_iter().map(|turn| turn as u32).collect();
    AnswerResponse {
        index: answer.index as u32,
        query: answer.query,
        answer: answer.answer,
        related_query: answer.related_query,
        turns: numbers(answer.excerpt.turns),
        partial_turns: numbers(answer.excerpt.partial_turns),
        cut_tokens: answer.excerpt.cut_tokens as u64,
        reached_max_length: answer.reached_max_length,
    }
}
