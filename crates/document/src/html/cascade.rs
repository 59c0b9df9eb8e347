//! Which rules of a document's stylesheets apply to an element.
//!
//! A converted PDF has a rule for every position on every page, so rules are looked up by name and
//! never tried in turn. Selectors of tags, classes and ids are understood; rules with others, such
//! as `:hover`, are passed over.

use cssparser::{ParseError, Parser, Token};
use rustc_hash::FxHashMap;

use super::css::{Declaration, Display, Style, declarations};
use super::tokens::Tag;

/// A tag, class or id that some selector names.
type Key = u32;
/// That of `*`, which every element has.
const ANY: Key = 0;
const TAG: usize = 0;
const CLASS: usize = 1;
const ID: usize = 2;

/// One element of a selector, as `p.note` is of `main > p.note`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Compound {
    keys: Vec<Key>,
    /// Whether the one before it must be its parent.
    is_child: bool,
}

/// Importance, specificity and place: the greatest wins.
type Rank = (bool, u32, usize);

/// All that is said of one selector, in however many places.
struct Rule {
    selector: Vec<Compound>,
    declarations: Vec<(Rank, Declaration)>,
}

#[derive(Default)]
pub struct Stylesheet {
    keys: [FxHashMap<String, Key>; 3],
    rules: Vec<Rule>,
    places: usize,
    /// Each page of a file may bring the same rules again.
    by_selector: FxHashMap<(Vec<Compound>, bool), usize>,
    /// By a key of the element and one of an ancestor.
    index: FxHashMap<(Key, Key), Vec<usize>>,
    /// For each key, whether some of its rules name an ancestor.
    is_scoped: Vec<bool>,
}

impl Stylesheet {
    pub fn add(&mut self, css: &str) {
        self.add_rules(&mut Parser::new(css.trim_start().trim_start_matches("<![CDATA[")), false);
    }

    /// Of rules for some screens only, just those count that show an element: a phone hides much.
    fn add_rules(&mut self, input: &mut Parser, only_showing: bool) {
        loop {
            let mut start = input.position();
            loop {
                match input.next() {
                    Ok(Token::CurlyBracketBlock) => break,
                    Ok(Token::Semicolon | Token::CDO | Token::CDC) => start = input.position(),
                    Ok(_) => {}
                    Err(_) => return,
                }
            }
            let prelude = input.slice_from(start);
            let _: Result<(), ParseError<()>> = input.parse_nested_block(|block| {
                self.add_block(prelude, block, only_showing);
                Ok(())
            });
        }
    }

    fn add_block(&mut self, prelude: &str, block: &mut Parser, only_showing: bool) {
        if let Ok(Token::AtKeyword(name)) = Parser::new(prelude).next() {
            match &**name {
                "layer" => self.add_rules(block, only_showing),
                "media" if !prelude.contains("print") && !prelude.contains("max-") => {
                    self.add_rules(block, true);
                }
                _ => {}
            }
            return;
        }
        let mut found = [Vec::new(), Vec::new()];
        declarations(block, |declaration, is_important| {
            let shows = matches!(declaration, Declaration::Display(it) if it != Display::None);
            found[usize::from(is_important)]
                .extend((shows || !only_showing).then_some(declaration));
        });
        for (is_important, found) in [false, true].into_iter().zip(found) {
            if !found.is_empty() {
                for (selector, specificity) in self.selectors(prelude) {
                    self.add_rule(selector, (is_important, specificity, self.places), &found);
                }
                self.places += 1;
            }
        }
    }

    /// Those of a list that are understood, with their specificities.
    fn selectors(&mut self, list: &str) -> Vec<(Vec<Compound>, u32)> {
        let (mut input, mut all) = (Parser::new(list), Vec::new());
        let (mut selector, mut specificity) = (vec![Compound::default()], Some(0_u32));
        let mut kind = TAG;
        while let Ok(token) = input.next_including_whitespace() {
            let last = selector.last_mut().expect("a compound is always open");
            match token {
                Token::Comma | Token::CurlyBracketBlock => {
                    selector.pop_if(|last| last.keys.is_empty());
                    let done = std::mem::replace(&mut selector, vec![Compound::default()]);
                    all.extend(
                        specificity.replace(0).filter(|_| !done.is_empty()).map(|it| (done, it)),
                    );
                }
                Token::WhiteSpace(_) | Token::Delim('>') => {
                    let is_child = matches!(token, Token::Delim(_));
                    match last.keys.is_empty() {
                        true => last.is_child |= is_child,
                        false => selector.push(Compound { keys: Vec::new(), is_child }),
                    }
                }
                Token::Delim('*') => last.keys.push(ANY),
                Token::Delim('.') => kind = CLASS,
                Token::Ident(name) | Token::IDHash(name) => {
                    let kind = if matches!(token, Token::IDHash(_)) {
                        ID
                    } else {
                        std::mem::take(&mut kind)
                    };
                    let name =
                        if kind == TAG { name.to_ascii_lowercase() } else { name.to_string() };
                    let next = 1 + self.keys.iter().map(FxHashMap::len).sum::<usize>() as Key;
                    last.keys.push(*self.keys[kind].entry(name).or_insert(next));
                    specificity = specificity.map(|it| it.saturating_add(1 << (10 * kind)));
                }
                _ => specificity = None,
            }
        }
        all
    }

    fn add_rule(&mut self, selector: Vec<Compound>, rank: Rank, new: &[Declaration]) {
        // Keys are numbered as they first appear, so the greatest is the rarest.
        let rarest = |compounds: &[Compound]| {
            compounds.iter().flat_map(|it| &it.keys).max().copied().unwrap_or(ANY)
        };
        let (ancestors, subject) = selector.split_at(selector.len() - 1);
        let (subject, ancestor) = (rarest(subject), rarest(ancestors));
        let at = *self.by_selector.entry((selector.clone(), rank.0)).or_insert(self.rules.len());
        if at == self.rules.len() {
            self.rules.push(Rule { selector, declarations: Vec::new() });
            self.index.entry((subject, ancestor)).or_default().push(at);
            self.is_scoped.resize(self.is_scoped.len().max(subject as usize + 1), false);
            self.is_scoped[subject as usize] |= ancestor != ANY;
        }
        let rule = &mut self.rules[at];
        for declaration in new {
            rule.declarations.retain(|(_, old)| !old.has_property_of(declaration));
            rule.declarations.push((rank, *declaration));
        }
    }
}

/// Follows the open elements of a document.
pub struct Cascade<'a> {
    sheet: &'a Stylesheet,
    /// Those of each open element in turn.
    keys: Vec<Key>,
    starts: Vec<usize>,
    matched: Vec<&'a (Rank, Declaration)>,
}

impl<'a> Cascade<'a> {
    pub fn new(sheet: &'a Stylesheet) -> Self {
        Self { sheet, keys: Vec::new(), starts: Vec::new(), matched: Vec::new() }
    }

    pub fn open(&mut self, tag: &Tag) -> Style {
        let (sheet, start) = (self.sheet, self.keys.len());
        let names = [(TAG, &*tag.name)].into_iter().chain(tag.get("id").map(|id| (ID, id)));
        let names = names.chain(tag.classes().map(|class| (CLASS, class)));
        self.starts.push(start);
        self.keys.push(ANY);
        self.keys.extend(names.filter_map(|(kind, name)| sheet.keys[kind].get(name)));

        let mut matched = std::mem::take(&mut self.matched);
        let (above, own) = self.keys.split_at(start);
        for &key in own {
            let is_scoped = sheet.is_scoped.get(key as usize) == Some(&true);
            let ancestors = if is_scoped { above } else { &[] }.iter().filter(|it| **it != ANY);
            let found =
                [&ANY].into_iter().chain(ancestors).filter_map(|it| sheet.index.get(&(key, *it)));
            let rules = found.flatten().map(|&at| &sheet.rules[at]);
            let rules = rules.filter(|rule| self.matches(&rule.selector));
            matched.extend(rules.flat_map(|rule| &rule.declarations));
        }
        matched.sort_unstable_by_key(|(rank, _)| *rank);
        let mut style = Style::default();
        let (usual, important) = matched.split_at(matched.partition_point(|(rank, _)| !rank.0));
        usual.iter().for_each(|(_, it)| style.apply(*it));
        let mut last = Vec::from_iter(important.iter().map(|(_, it)| *it));
        if let Some(own) = tag.get("style") {
            declarations(&mut Parser::new(own), |it, is_important| match is_important {
                true => last.push(it),
                false => style.apply(it),
            });
        }
        last.into_iter().for_each(|it| style.apply(it));
        matched.clear();
        self.matched = matched;
        style
    }

    pub fn close(&mut self) {
        self.keys.truncate(self.starts.pop().unwrap_or_default());
    }

    /// Whether the innermost element matches. Each compound takes the nearest ancestor that fits.
    fn matches(&self, selector: &[Compound]) -> bool {
        let keys_at = |depth: usize| {
            &self.keys
                [self.starts[depth]..self.starts.get(depth + 1).copied().unwrap_or(self.keys.len())]
        };
        let (mut depths, mut must_be_next) = ((0..self.starts.len()).rev(), true);
        selector.iter().rev().all(|compound| {
            let fits = |depth| compound.keys.iter().all(|key| keys_at(depth).contains(key));
            let is_found =
                if must_be_next { depths.next().is_some_and(fits) } else { depths.any(fits) };
            must_be_next = compound.is_child;
            is_found
        })
    }
}
