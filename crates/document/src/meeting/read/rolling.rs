//! Live captions, in which each cue shows again what is still on the screen.

use crate::meeting::turn::one_line;

/// The most words that leave the screen between two cues. The bound keeps reading linear.
const MAX_SCROLL: usize = 64;
/// Fewer words than these may be said again by chance, unless they are a whole line.
const MIN_SHARED_WORDS: usize = 3;

/// One speaker's part of a cue.
pub struct Voice {
    pub speaker: String,
    /// Lines with single spaces, none of them empty.
    pub lines: Vec<String>,
}

/// Each word once, if the captions roll. In others, what comes twice was said twice.
pub fn unroll(voices: Vec<Voice>) -> Vec<Voice> {
    let repeats = voices.windows(2).map(|pair| repeated(&pair[0], &pair[1]));
    let repeats: Vec<_> = std::iter::once(0).chain(repeats).collect();
    let size = |voice: &Voice| voice.lines.iter().map(|line| line.len() + 1).sum::<usize>();
    let does_move = |at: usize| repeats[at] > 0 && voices[at - 1].lines != voices[at].lines;
    let does_roll = (1..voices.len()).any(does_move)
        && 2 * repeats.iter().filter(|&&bytes| bytes > 0).count() >= voices.len()
        && 4 * repeats.iter().sum::<usize>() >= voices.iter().map(size).sum();
    if !does_roll {
        return voices;
    }
    let mut unrolled: Vec<Voice> = Vec::new();
    for (voice, repeat) in voices.into_iter().zip(repeats) {
        let text = voice.lines.join("\n");
        let (new, line) = (&text[repeat..], one_line(&text[repeat..]));
        match unrolled.last_mut() {
            _ if new.is_empty() => {}
            // The last line has grown.
            Some(last) if repeat > 0 && new.starts_with(' ') => last.lines.push(line),
            Some(last) if repeat > 0 => {
                let speaker = last.speaker.clone();
                unrolled.push(Voice { speaker, lines: vec![line] });
            }
            _ => unrolled.push(voice),
        }
    }
    unrolled
}

/// How many bytes at the start of `next` are the end of `last`.
fn repeated(last: &Voice, next: &Voice) -> usize {
    if !next.speaker.is_empty() && next.speaker != last.speaker {
        return 0;
    }
    let (lines, shown, text) = (last.lines.join("\n"), last.lines.join(" "), next.lines.join(" "));
    let starts = lines.match_indices([' ', '\n']).map(|(at, gap)| (at + 1, gap == "\n"));
    let mut starts = std::iter::once((0, true)).chain(starts).take(MAX_SCROLL);
    let start = starts.find(|&(at, is_line)| {
        text.strip_prefix(&shown[at..]).is_some_and(|new| new.is_empty() || new.starts_with(' '))
            && (is_line || shown[at..].split(' ').nth(MIN_SHARED_WORDS - 1).is_some())
    });
    start.map_or(0, |(at, _)| shown.len() - at)
}
