//! A client's messages, from their bytes to a document's pieces. A call holds one message at a
//! time, once, whatever is in it.

use std::iter;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, Stream, StreamExt, TryStreamExt};
use goalsum_base::{Error, ErrorKind, Result};
use goalsum_core::meeting::{MAX_QUERIES, MAX_TURNS};
use goalsum_core::pipeline::Input;
use goalsum_document::check_length;
use prost::Message;
use tonic::{Code, Status};

use super::fields::{Field, decode_around, field};
use super::limits::MAX_TEXTS;
use super::proto::summarize_request::Document as Piece;
use super::proto::{
    AnswerRequest, ClassifyRequest, GetModelRequest, Options, ScoreRequest, SummarizeRequest,
};

/// A piece ends at about this size in memory.
const PIECE_BYTES: usize = 16 << 10;

/// Tags of `summarizer.proto`. In each request, the fields that can be large come first.
const SCORE_SENTENCES: u32 = 1;
const SCORE_TEXT: u32 = 2;
const SUMMARIZE_TEXT: u32 = 1;
const SUMMARIZE_FILE: u32 = 2;
const CLASSIFY_TEXTS: u32 = 1;
const ANSWER_QUERIES: u32 = 3;

pub type Messages = BoxStream<'static, Result<Bytes>>;

/// A document, of which the first message has come.
pub struct Opened<P> {
    pub options: Option<Options>,
    pub file_name: String,
    pub pieces: BoxStream<'static, Result<P>>,
}

/// Messages of up to `limit` bytes, which fail if none comes for `idle`.
pub fn messages(received: tonic::Streaming<Bytes>, limit: usize, idle: Duration) -> Messages {
    let failure = move |status: Status| match status.code() {
        // The transport's errors have a source, and the decoder's have none.
        _ if std::error::Error::source(&status).is_some() => {
            Error::new(ErrorKind::Closed, status.message())
        }
        // The second is for a message that passes the limit once it is decompressed.
        Code::OutOfRange | Code::ResourceExhausted => Error::limit(format_args!(
            "max_message_bytes: a message is over the limit of {limit} bytes; \
             send the document in pieces, with Score or SummarizeUpload"
        )),
        _ => Error::input(status.message()),
    };
    unless_idle(received.map_err(failure), idle)
}

/// Fails if nothing comes for `idle`.
pub fn unless_idle(
    received: impl Stream<Item = Result<Bytes>> + Send + 'static,
    idle: Duration,
) -> Messages {
    let silent = move |_| {
        let cause =
            format!("nothing was sent for {idle:?}; half-close the stream to end a document");
        Error::new(ErrorKind::Timeout, cause).within("idle_timeout")
    };
    let timed = tokio_stream::StreamExt::timeout(received, idle);
    timed.map(move |message| message.map_err(silent)?).fuse().boxed()
}

/// The message of a call that has only one.
async fn only(mut messages: Messages) -> Result<Bytes> {
    match (messages.try_next().await?, messages.try_next().await?) {
        (message, None) => Ok(message.unwrap_or_default()),
        _ => Err(Error::usage("this method takes one message")),
    }
}

pub async fn get_model(messages: Messages) -> Result<GetModelRequest> {
    GetModelRequest::decode(only(messages).await?).map_err(Error::input)
}

pub async fn classify(messages: Messages) -> Result<ClassifyRequest> {
    let (message, mut texts) = (only(messages).await?, Vec::new());
    let ClassifyRequest { options, .. } = decode_around(&message, CLASSIFY_TEXTS, |_, value| {
        if texts.len() == MAX_TEXTS {
            let cause = format_args!("a call has at most {MAX_TEXTS} texts");
            return Err(Error::limit(cause).within("max_texts"));
        }
        texts.push(text(&message[value])?.to_owned());
        Ok(())
    })?;
    Ok(ClassifyRequest { texts, options })
}

/// Turns and queries are counted first, since each takes some fifty bytes even when it is empty.
pub async fn answer(messages: Messages) -> Result<AnswerRequest> {
    let (message, mut fields) = (only(messages).await?, 0..=MAX_TURNS + MAX_QUERIES);
    let too_many = || {
        let cause =
            format_args!("a meeting has at most {MAX_TURNS} turns and {MAX_QUERIES} queries");
        Error::limit(cause).within("max_turns")
    };
    let count = |_, _| fields.next().map(drop).ok_or_else(too_many);
    decode_around::<AnswerRequest>(&message, ANSWER_QUERIES, count)?;
    AnswerRequest::decode(message).map_err(Error::input)
}

pub async fn score(messages: Messages) -> Result<Opened<Input>> {
    document(messages, |message| {
        let (mut has_sentences, mut text) = (false, 0..0);
        let ScoreRequest { options, .. } = decode_around(&message, SCORE_TEXT, |tag, value| {
            match tag {
                SCORE_SENTENCES => has_sentences = true,
                _ => text = value,
            }
            Ok(())
        })?;
        let pieces = match (has_sentences, text.is_empty()) {
            (true, false) => {
                return Err(Error::usage("a message has either sentences or text, not both"));
            }
            (true, true) => stream::iter(sentences(message)).map_ok(Input::Sentences).boxed(),
            (false, _) => stream::iter(texts(message.slice(text))).map_ok(Input::Text).boxed(),
        };
        Ok(Opened { options, file_name: String::new(), pieces })
    })
    .await
}

pub async fn summarize(messages: Messages) -> Result<Opened<Piece>> {
    document(messages, |message| {
        let mut last = (SUMMARIZE_FILE, 0..0);
        let SummarizeRequest { options, file_name, .. } =
            decode_around(&message, SUMMARIZE_FILE, |tag, value| {
                last = (tag, value);
                Ok(())
            })?;
        let pieces = match (last.0, message.slice(last.1)) {
            (SUMMARIZE_TEXT, text) => stream::iter(texts(text)).map_ok(Piece::Text).boxed(),
            (_, file) => stream::iter(cut(file)).map(|it| Ok(Piece::File(it.into()))).boxed(),
        };
        Ok(Opened { options, file_name, pieces })
    })
    .await
}

/// The first message, with the pieces of all.
async fn document<P: 'static>(
    mut messages: Messages,
    open: fn(Bytes) -> Result<Opened<P>>,
) -> Result<Opened<P>> {
    let first = open(messages.try_next().await?.unwrap_or_default())?;
    let later = messages.map(move |message| match open(message?)? {
        Opened { options: None, pieces, .. } => Ok(pieces),
        _ => Err(Error::usage("options belong in the first message only")),
    });
    Ok(Opened { pieces: first.pieces.chain(later.try_flatten()).boxed(), ..first })
}

/// A message's sentences, a piece at a time.
fn sentences(message: Bytes) -> impl Iterator<Item = Result<Vec<String>>> {
    let mut at = 0;
    let mut next = move || {
        let (mut piece, mut bytes) = (Vec::new(), 0);
        while at < message.len() && bytes < PIECE_BYTES {
            let Field { tag, start, end } = field(&message, at)?;
            if let (SCORE_SENTENCES, Some(start)) = (tag, start) {
                let sentence = text(&message[start..end])?;
                check_length(sentence).map_err(|error| error.within("max_sentence_bytes"))?;
                // Each becomes a larger value on its way.
                bytes += sentence.len() + 4 * size_of::<String>();
                piece.push(sentence.to_owned());
            }
            at = end;
        }
        Ok(Some(piece).filter(|piece| !piece.is_empty()))
    };
    iter::from_fn(move || next().transpose())
}

fn texts(whole: Bytes) -> impl Iterator<Item = Result<String>> {
    cut(whole).map(|piece| text(&piece).map(str::to_owned))
}

/// Pieces that, if the whole is UTF-8, end between characters.
fn cut(mut rest: Bytes) -> impl Iterator<Item = Bytes> {
    iter::from_fn(move || {
        let (most, continues) = (PIECE_BYTES.min(rest.len()), |byte: &u8| byte & 0xc0 == 0x80);
        let end = most + rest[most..].iter().take(3).take_while(|byte| continues(byte)).count();
        (end > 0).then(|| rest.split_to(end))
    })
}

fn text(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| Error::input("a string in the message is not UTF-8"))
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn read(message: Vec<u8>) -> Result<ScoreRequest> {
        let Opened { options, mut pieces, .. } =
            score(stream::iter([Ok(message.into())]).boxed()).await?;
        let mut request = ScoreRequest { options, ..ScoreRequest::default() };
        while let Some(piece) = pieces.try_next().await? {
            match piece {
                Input::Sentences(sentences) => request.sentences.extend(sentences),
                Input::Text(text) => request.text += &text,
                Input::Units(_) => unreachable!("only files have units"),
            }
        }
        Ok(request)
    }

    #[tokio::test]
    async fn pieces_add_up_to_what_prost_decodes_even_from_damaged_messages() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..400 {
            let text = |random: &mut fastrand::Rng, most| -> String {
                (0..random.usize(..most))
                    .map(|_| ['a', 'é', '₂', '🌍'][random.usize(..4)])
                    .collect()
            };
            let options = Options { goals: vec![round], ..Options::default() };
            let mut request = ScoreRequest { options: Some(options), ..ScoreRequest::default() };
            match round % 20 {
                0 => request.text = text(&mut random, 20_000),
                1 => request.sentences = (0..400).map(|_| text(&mut random, 90)).collect(),
                _ => request.sentences = (0..3).map(|_| text(&mut random, 4)).collect(),
            }
            let mut message = request.encode_to_vec();
            assert_eq!(read(message.clone()).await.unwrap(), request);

            let at = random.usize(..message.len());
            message[at] = random.u8(..);
            let expected = ScoreRequest::decode(&message[..]).ok();
            let expected = expected.filter(|it| it.text.is_empty() || it.sentences.is_empty());
            assert_eq!(read(message).await.ok(), expected);
        }
    }
}
