//! `Answer` calls. Each step of one is a job on a worker that no `Score` stream uses, and is
//! withdrawn when the call ends. So a call holds memory only while it holds its permits.

use goalsum_base::{Error, Result};
use goalsum_core::meeting::{Answer, Evidence, History, Meeting, Options, Spans, Turn};
use goalsum_core::model::bart::Overrides;
use prost::Message;
use tonic::Status;

use super::call::{Call, Replies};
use super::proto::{self, AnswerRequest, AnswerResponse};
use super::requests::{self, Messages};
use super::wire::load_status as status;

pub async fn run(
    call: &Call,
    messages: Messages,
    replies: Replies<AnswerResponse>,
) -> Result<AnswerResponse, Status> {
    let (answering, tenant) = (&call.shared.answering, call.tenant.id);
    let request = requests::answer(messages).await.map_err(status)?;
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
        plain,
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
    Ok((
        meeting,
        Options { history, spans: Spans::Given, max_tokens: None, truncate, plain, generation },
    ))
}

fn response(answer: Answer) -> AnswerResponse {
    let numbers = |turns: Vec<usize>| turns.into_iter().map(|turn| turn as u32).collect();
    let evidence =
        |Evidence { turn, speaker, text }| proto::Evidence { turn: turn as u32, speaker, text };
    AnswerResponse {
        index: answer.index as u32,
        query: answer.query,
        answer: answer.answer,
        answered: answer.answered,
        evidence: answer.evidence.into_iter().map(evidence).collect(),
        quoted: answer.quoted,
        dropped_sentences: answer.dropped_sentences as u32,
        related_query: answer.related_query,
        turns: numbers(answer.excerpt.turns),
        partial_turns: numbers(answer.excerpt.partial_turns),
        cut_tokens: answer.excerpt.cut_tokens as u64,
        reached_max_length: answer.reached_max_length,
    }
}
