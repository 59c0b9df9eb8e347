//! `goalsum ask`: answers to queries about a meeting.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use goalsum_base::{Error, Result, printable};
use goalsum_core::meeting::{
    Answer, Answerer, Encoders, Evidence, Excerpt, History, Keep, Meeting, Options, Spans,
};
use goalsum_core::model::bart::Bart;
use goalsum_core::model::tensors::{self, Storage, Tensor, Tensors};
use goalsum_core::pipeline::block_on;
use goalsum_core::scheduler::TenantId;
use serde_json::{Value, json};

use super::choice::choice;
use super::generation::GenerationArgs;
use super::{DeviceArgs, Output, print};

/// Answer queries about a meeting, with the turns that support each answer
#[derive(clap::Args)]
pub struct Args {
    /// A transcript as a meeting tool saves it, lines of "Speaker: text", or QMSum's JSON; - is standard input
    #[arg(value_name = "MEETING")]
    path: PathBuf,
    /// What to answer; repeatable [default: a QMSum meeting's own queries]
    #[arg(long, short, value_name = "TEXT", num_args = 1..)]
    query: Vec<String>,
    /// Which meeting of a file that holds several, from 1
    #[arg(long, value_name = "N")]
    meeting: Option<usize>,
    /// How to print the answers
    #[arg(long, default_value = "text")]
    format: Format,
    /// Whether a query is shown the most similar one before it [default: the model's]
    #[arg(long, value_name = "off|generated", hide_possible_values = true)]
    #[arg(value_parser = choice::<History>())]
    history: Option<History>,
    /// Where a query's turns come from
    #[arg(long, default_value = "given")]
    #[arg(value_parser = choice::<Spans>())]
    spans: Spans,
    /// Record each answer's tokens and logits, for the Python reference to compare
    #[arg(long, value_name = "DIR")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    bart: BartArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Jsonl,
}

#[derive(clap::Args)]
pub struct InputArgs {
    /// The longest input, in tokens [default: the model's]
    #[arg(long, value_name = "TOKENS")]
    max_tokens: Option<usize>,
    /// Cut off the end of what is too long, instead of picking the relevant turns
    #[arg(long)]
    truncate: bool,
    /// Answer as the papers do: refuse nothing, check nothing, and read all the turns that fit
    #[arg(long)]
    plain: bool,
    #[command(flatten)]
    generation: GenerationArgs,
}

impl InputArgs {
    pub fn options(&self, history: Option<History>, spans: Spans) -> Result<Options> {
        let Self { max_tokens, truncate, plain, generation } = *self;
        let generation = generation.overrides();
        generation.check().map(|()| Options {
            history,
            spans,
            max_tokens,
            truncate,
            plain,
            generation,
        })
    }
}

#[derive(clap::Args)]
pub struct BartArgs {
    /// A tuned model's folder, or a BART checkpoint [default: the built-in model]
    #[arg(long, env = "GOALSUM_ANSWER_MODEL", value_name = "DIR|NAME", help_heading = "Model")]
    pub model: Option<String>,
    /// The encoder that picks a query's turns
    #[arg(long, env = "GOALSUM_ENCODER", value_name = "DIR|NAME", help_heading = "Model")]
    #[arg(default_value = Encoders::FOR_TURNS)]
    encoder: String,
    #[command(flatten, next_help_heading = "Model")]
    beside: BesideBart,
    #[command(flatten)]
    pub device: DeviceArgs,
}

/// The flags that `serve` has under the same names.
#[derive(clap::Args)]
pub struct BesideBart {
    /// The model's BART checkpoint, as a folder or a hub name [default: the one that it names]
    #[arg(long, env = "GOALSUM_BART", value_name = "DIR|NAME")]
    pub bart: Option<PathBuf>,
    /// The encoder that compares queries, for history
    #[arg(long, env = "GOALSUM_QUERY_ENCODER", value_name = "DIR|NAME")]
    #[arg(default_value = Encoders::FOR_QUERIES)]
    query_encoder: String,
}

impl BesideBart {
    pub fn encoders(&self, for_turns: &str) -> Encoders {
        Encoders { for_turns: for_turns.into(), for_queries: self.query_encoder.clone() }
    }
}

impl BartArgs {
    pub fn load(&self) -> Result<Bart> {
        crate::built_in::answer_model(self.model.as_deref(), self.beside.bart.as_deref())
    }

    pub fn encoders(&self) -> Encoders {
        self.beside.encoders(&self.encoder)
    }

    /// Puts the model on its device, and says which that is.
    pub fn start(&self, bart: Bart, keep: Keep) -> Result<Arc<Answerer>> {
        let answerer = Answerer::start(bart, self.encoders(), self.device.options(), keep)?;
        tracing::info!("running on {}", answerer.info());
        Ok(answerer)
    }
}

pub fn run(args: Args) -> Result<()> {
    if args.history == Some(History::Gold) {
        return Err(Error::usage(
            "gold history shows the true answers, so it is for evaluate only",
        ));
    }
    let options = args.input.options(args.history, args.spans)?;
    let mut meeting = choose(Meeting::load(&args.path)?, &args)?;
    meeting.ask(&args.query);
    meeting.check_queries()?;
    for index in 0..meeting.queries.len() {
        let file = args.trace.as_deref().map(|folder| trace_file(folder, index));
        Output::check_apart(file.as_deref(), [&args.path])?;
    }
    let keep = Keep { cache: None, logits: args.trace.is_some() };
    let answerer = args.bart.start(args.bart.load()?, keep)?;
    let mut answers = block_on(answerer.ask(TenantId::default(), meeting, &options))?;
    // Answers are printed in the method's order, whichever is finished first.
    let mut early = HashMap::new();
    for index in answers.order() {
        while !early.contains_key(&index) {
            let answer = block_on(answers.next())?.expect("each query is answered");
            early.insert(answer.index, answer);
        }
        let answer = early.remove(&index).expect("it has come");
        args.trace.iter().try_for_each(|folder| trace(folder, &answer))?;
        warn(&answer);
        print(if args.format == Format::Jsonl {
            json_line(&json!(answer))
        } else {
            text(&answer)
        })?;
    }
    Ok(())
}

fn choose(meetings: Vec<Meeting>, Args { meeting, path, .. }: &Args) -> Result<Meeting> {
    let (count, path) = (meetings.len(), path.display());
    let place = meeting.or((count == 1).then_some(1)).and_then(|number| number.checked_sub(1));
    place.and_then(|place| meetings.into_iter().nth(place)).ok_or_else(|| {
        Error::usage(format_args!("give --meeting, from 1 to {count}, to pick one in {path}"))
    })
}

fn warn(Answer { index, excerpt: Excerpt { cut_tokens, .. }, reached_max_length, .. }: &Answer) {
    if *cut_tokens > 0 {
        tracing::warn!("query {}: --truncate cut {cut_tokens} tokens of the meeting", index + 1);
    }
    if *reached_max_length {
        tracing::warn!("query {}: the answer stops at --max-length", index + 1);
    }
}

/// JSON leaves DEL and the C1 controls bare, and a terminal obeys some of those.
pub fn json_line(value: &Value) -> String {
    let escaped = |c: char| match c.is_control() {
        true => format!("\\u{:04x}", u32::from(c)),
        false => c.into(),
    };
    value.to_string().chars().map(escaped).collect()
}

fn text(answer: &Answer) -> String {
    let mut lines = vec![answer.query.clone()];
    // A quoted answer is its evidence.
    lines.extend((!answer.quoted).then(|| format!("  {}", answer.answer)));
    for Evidence { turn, speaker, text } in &answer.evidence {
        let who = if speaker.is_empty() { String::new() } else { format!(", {speaker}") };
        lines.push(format!("    Turn {turn}{who}: “{text}”"));
    }
    lines.extend(answer.answered.then(|| format!("  [{}]", notes(answer))));
    lines.iter().map(|line| format!("{}\n", printable(line))).collect()
}

fn notes(Answer { related_query, excerpt, quoted, dropped_sentences, .. }: &Answer) -> String {
    let Excerpt { turns, partial_turns, located, .. } = excerpt;
    let mut notes = format!("{} turns {}", if *located { "Picked" } else { "Read" }, ranges(turns));
    if !partial_turns.is_empty() {
        notes += &format!(" ({} in part)", ranges(partial_turns));
    }
    if *quoted {
        notes += "; quoting the closest, as what was written failed the checks";
    } else if *dropped_sentences > 0 {
        notes += &format!("; written sentences that failed the checks: {dropped_sentences}");
    }
    if let Some(related) = related_query {
        notes += &format!("; related query: {related}");
    }
    notes
}

/// As in `0-4, 9`.
fn ranges(turns: &[usize]) -> String {
    let ranges = turns.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    ranges.collect::<Vec<_>>().join(", ")
}

fn trace_file(folder: &Path, index: usize) -> PathBuf {
    folder.join(format!("{index}.safetensors"))
}

fn trace(folder: &Path, Answer { index, source, tokens, logits, .. }: &Answer) -> Result<()> {
    let logits = Tensor { shape: vec![logits.len()], values: logits.clone() };
    let (path, ids) = (trace_file(folder, *index), json!({"source": source, "tokens": tokens}));
    tensors::save(
        &path,
        &Tensors::from([("logits".into(), logits)]),
        Storage::F32,
        Some(ids.to_string()),
    )
}
