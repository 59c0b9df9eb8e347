//! `Answer` calls. BART has a thread, a pool and a device handle of its own, so that neither its
//! loading nor its writing stands in a queue with the scoring of documents.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, Sender, channel};

use goalsum_backend::DeviceOptions;
use goalsum_base::{Error, ErrorKind, Result};
use goalsum_core::meeting::{
    Answer, Answerer, Encoders, History, JobId, Meeting, Options, Spans, Turn,
};
use goalsum_core::model::bart::Overrides;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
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

/// The way to BART's thread, which ends when this is dropped.
pub struct Answering {
    orders: Sender<Order>,
}

struct Order {
    meeting: Meeting,
    options: Options,
    /// It never waits, so a slow reader holds up nobody. A call's queries bound it.
    answers: UnboundedSender<Result<Answer>>,
}

impl Answering {
    pub fn start(model: AnswerModel) -> Result<Self> {
        let (orders, received) = channel();
        let threads = model.device.threads.map_or(0, usize::from);
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .thread_name(|nth| format!("goalsum-answer-{nth}"));
        let pool =
            pool.build().map_err(|cause| Error::device(cause).within("cannot start threads"))?;
        std::thread::spawn(move || pool.install(move || serve(&model, &received)));
        Ok(Self { orders })
    }
}

pub async fn run(
    Answering { orders }: &Answering,
    call: &Call,
    request: AnswerRequest,
    replies: Replies<AnswerResponse>,
) -> Result<AnswerResponse, Status> {
    let crashed = || Status::internal("the answering has crashed");
    let parsed =
        tokio::task::spawn_blocking(move || parse(request)).await.map_err(|_| crashed())?;
    let (meeting, options) = parsed.map_err(wire::status)?;
    let (mut left, (answers, mut written)) = (meeting.queries.len(), unbounded_channel());
    orders.send(Order { meeting, options, answers }).map_err(|_| crashed())?;
    loop {
        let answer = call.timed("answer", written.recv()).await.ok_or_else(crashed)?;
        let answer = response(answer.map_err(wire::status)?);
        left -= 1;
        if left == 0 {
            return Ok(answer);
        }
        replies.send(answer).await?;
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
        turns: numbers(answer.turns),
        partial_turns: numbers(answer.partial_turns),
        cut_tokens: answer.cut_tokens as u64,
        reached_max_length: answer.reached_max_length,
    }
}

/// A failure to load or to run ends the calls under way, and the next call loads BART anew.
fn serve(model: &AnswerModel, orders: &Receiver<Order>) {
    while let Ok(first) = orders.recv() {
        let mut readers = HashMap::new();
        let Err(error) = answer_all(model, first, orders, &mut readers) else { return };
        readers.values().for_each(|answers| drop(answers.send(Err(error.clone()))));
    }
}

fn answer_all(
    model: &AnswerModel,
    first: Order,
    orders: &Receiver<Order>,
    readers: &mut HashMap<JobId, UnboundedSender<Result<Answer>>>,
) -> Result<()> {
    let bart = crate::built_in::answer_model(model.model.as_deref(), model.bart.as_deref());
    let started = bart.and_then(|bart| Answerer::start(bart, model.encoders.clone(), model.device));
    // No fault of the caller's, whatever its kind.
    let started =
        started.map_err(|cause| Error::new(ErrorKind::Model, cause).within("cannot load BART"));
    let mut answerer = started.inspect_err(|error| drop(first.answers.send(Err(error.clone()))))?;
    tracing::info!("answering on {}", answerer.info());

    let mut arrived = Some(first);
    loop {
        for Order { meeting, options, answers } in arrived.into_iter().chain(orders.try_iter()) {
            match answerer.submit(meeting, &options) {
                Ok((job, _)) => drop(readers.insert(job, answers)),
                Err(error) => drop(answers.send(Err(error))),
            }
        }
        readers
            .extract_if(|_, answers| answers.is_closed())
            .for_each(|(job, _)| answerer.abandon(job));
        for (job, answer) in answerer.advance()? {
            let _ = readers[&job].send(answer);
        }
        arrived = match answerer.is_idle().then(|| orders.recv()).transpose() {
            Ok(order) => order,
            Err(_) => return Ok(()),
        };
    }
}
