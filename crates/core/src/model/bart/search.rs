//! Beam search on the host, with the results of Hugging Face's. One beam is greedy search.

use super::settings::{EarlyStopping, Settings};

/// A text under way, or a finished one.
#[derive(Clone)]
pub struct Beam {
    pub tokens: Vec<u32>,
    /// For each token but the last, the beam that held it when it was the last.
    pub ancestors: Vec<usize>,
    score: f32,
}

/// What the network makes of a beam.
#[derive(Clone, Copy)]
pub struct Logits<'a> {
    pub values: &'a [f32],
    pub logsumexp: f32,
}

pub struct Search {
    settings: Settings,
    /// Both are ordered from the best.
    running: Vec<Beam>,
    finished: Vec<Beam>,
}

impl Search {
    pub fn new(settings: Settings) -> Self {
        let tokens = vec![settings.decoder_start_token_id];
        let start = Beam { tokens, ancestors: Vec::new(), score: 0.0 };
        Self { settings, running: vec![start], finished: Vec::new() }
    }

    /// Equally long. There are none once the search is over.
    pub fn beams(&self) -> &[Beam] {
        &self.running
    }

    /// The best text, from its start token on. It is empty if every token was ruled out.
    pub fn into_best(self) -> Vec<u32> {
        self.finished.into_iter().next().map(|beam| beam.tokens).unwrap_or_default()
    }

    /// Adds a token, given each beam's logits.
    pub fn advance(&mut self, logits: &[Logits]) {
        let Settings { num_beams, max_length, length_penalty, eos_token_id, .. } = self.settings;
        let written = self.running[0].tokens.len();
        let mut candidates = Vec::new();
        for (nth, (beam, &logits)) in self.running.iter().zip(logits).enumerate() {
            let choices = self.choices(&beam.tokens, logits).into_iter();
            candidates.extend(choices.map(|(score, token)| (beam.score + score, nth, token)));
        }
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));

        let per_length = |score: f32| score / (written as f32).powf(length_penalty);
        let parents = std::mem::take(&mut self.running);
        for (rank, &(score, parent, token)) in candidates.iter().take(2 * num_beams).enumerate() {
            let mut beam = Beam { score, ..parents[parent].clone() };
            beam.tokens.push(token);
            beam.ancestors.push(parent);
            if token != eos_token_id && written + 1 < max_length {
                self.running.push(beam);
            } else if rank < num_beams {
                self.finished.push(Beam { score: per_length(score), ..beam });
            }
        }
        self.running.truncate(num_beams);
        self.finished.sort_by(|a, b| b.score.total_cmp(&a.score));
        self.finished.truncate(num_beams);

        if let (Some(best), Some(worst)) = (self.running.first(), self.finished.get(num_beams - 1))
            && self.best_hope(best.score, written) <= worst.score
        {
            self.running.clear();
        }
    }

    /// The final score that a running text is taken to be capable of.
    fn best_hope(&self, score: f32, written: usize) -> f32 {
        let Settings { num_beams, max_length, length_penalty, early_stopping, .. } = self.settings;
        let length = match early_stopping {
            EarlyStopping::Flag(true) => return f32::NEG_INFINITY,
            // Greedy search ends with its first text.
            EarlyStopping::Never if length_penalty > 0.0 && num_beams > 1 => max_length - 1,
            _ => written,
        };
        score / (length as f32).powf(length_penalty)
    }

    /// The best tokens that may follow, with their log-probabilities. There are twice as many as
    /// beams, so that enough go on even if each beam's best is the end.
    fn choices(&self, tokens: &[u32], logits: Logits) -> Vec<(f32, u32)> {
        let settings = &self.settings;
        let last = settings.forced_eos_token_id.filter(|_| tokens.len() + 1 == settings.max_length);
        if let Some(forced) = last.or(settings.forced_bos_token_id.filter(|_| tokens.len() == 1)) {
            return vec![(0.0, forced)];
        }
        let mut banned = repeats(tokens, settings.no_repeat_ngram_size);
        banned.extend((tokens.len() < settings.min_length).then_some(settings.eos_token_id));
        let best = greatest(logits.values, 2 * settings.num_beams, &banned).into_iter();
        best.map(|(logit, token)| (logit - logits.logsumexp, token)).collect()
    }
}

/// The tokens that would complete a second run of `size` equal tokens.
fn repeats(tokens: &[u32], size: usize) -> Vec<u32> {
    if size == 0 {
        return Vec::new();
    }
    let runs = tokens.windows(size).filter(|run| tokens.ends_with(&run[..size - 1]));
    runs.map(|run| run[size - 1]).collect()
}

/// The `count` greatest values with their places, from the greatest and then from the first.
fn greatest(values: &[f32], count: usize, banned: &[u32]) -> Vec<(f32, u32)> {
    const CHUNK: usize = 64;
    let (mut best, mut floor) = (Vec::<(f32, u32)>::with_capacity(count + 1), f32::NEG_INFINITY);
    for (chunk, first) in values.chunks(CHUNK).zip((0..).step_by(CHUNK)) {
        // Nearly every chunk is passed over, by a test that vectorises.
        if !chunk.iter().fold(false, |any, &value| any | (value > floor)) {
            continue;
        }
        for (&value, place) in chunk.iter().zip(first..) {
            if value > floor && !banned.contains(&place) {
                best.insert(best.partition_point(|&(kept, _)| kept >= value), (value, place));
                best.truncate(count);
                floor = best.get(count - 1).map_or(floor, |&(least, _)| least);
            }
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Token 0 starts a text and token 1 ends it.
    fn search(settings: Settings, next: impl Fn(&[u32]) -> [f32; 4]) -> Vec<u32> {
        let mut search =
            Search::new(Settings { decoder_start_token_id: 0, eos_token_id: 1, ..settings });
        while !search.beams().is_empty() {
            let rows: Vec<_> =
                search.beams().iter().map(|it| next(&it.tokens).map(f32::ln)).collect();
            search.advance(
                &rows.iter().map(|values| Logits { values, logsumexp: 0.0 }).collect::<Vec<_>>(),
            );
        }
        search.into_best()
    }

    #[test]
    fn beams_find_what_greed_passes_over() {
        let next = |tokens: &[u32]| match tokens {
            [0] => [0.0, 0.0, 0.6, 0.4],
            [0, 2] => [0.0, 0.4, 0.3, 0.3],
            _ => [0.0, 1.0, 0.0, 0.0],
        };
        let with = |num_beams| Settings { num_beams, length_penalty: 0.0, ..Settings::default() };
        assert_eq!(search(with(1), next), [0, 2, 1]);
        assert_eq!(search(with(2), next), [0, 3, 1]);
    }

    #[test]
    fn a_search_that_never_stops_early_waits_for_a_long_text_to_win() {
        let next = |tokens: &[u32]| match tokens {
            [0] => [0.0, 0.6, 0.3, 0.1],
            [0, 2] => [0.0, 0.99, 0.01, 0.0],
            _ => [0.0, 0.0, 0.0, 1.0],
        };
        let length = |num_beams, early_stopping| {
            let settings = Settings { max_length: 12, ..Settings::default() };
            search(Settings { num_beams, early_stopping, ..settings }, next).len()
        };
        assert_eq!(length(2, EarlyStopping::Flag(false)), 2);
        assert_eq!(length(2, EarlyStopping::Never), 12);
        assert_eq!(length(1, EarlyStopping::Never), 2);
    }

    #[test]
    fn forced_and_banned_tokens_overrule_the_network() {
        let (eager, endless) = (|_: &_| [0.0, 0.5, 0.3, 0.2], |_: &_| [0.0, 0.1, 0.6, 0.3]);
        let plain = Settings { max_length: 6, ..Settings::default() };
        assert_eq!(search(plain, eager), [0, 1]);
        assert_eq!(search(Settings { min_length: 3, ..plain }, eager), [0, 2, 2, 1]);
        assert_eq!(search(plain, endless), [0, 2, 2, 2, 2, 2]);
        assert_eq!(
            search(Settings { no_repeat_ngram_size: 2, ..plain }, endless),
            [0, 2, 2, 3, 2, 1]
        );
        let forced =
            Settings { forced_bos_token_id: Some(3), forced_eos_token_id: Some(1), ..plain };
        assert_eq!(search(forced, endless), [0, 3, 2, 2, 2, 1]);
    }
}
