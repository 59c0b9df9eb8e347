//! Tells languages in Latin letters apart by their commonest words, which works on a short
//! sentence and is much quicker than counting trigrams.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use whatlang::Lang;

/// English's list is the longest, and has words that only keep another language from claiming them.
const WORDS: [(Lang, &str); 19] = [
    (
        Lang::Eng,
        "a about across after all also an and any are as at be been being between both but by can \
         do does during each far for from had has have he her his how i if in into is it its may \
         men more most must new no not of on or other our out over per plus seq seqq she should son such \
         than that the their them there these they this those through to under up us was we were \
         what when where which while who will with within would you your",
    ),
    (
        Lang::Deu,
        "aber alle als an auch auf aus bei beim bis das dass dem den der des die diese dieser durch \
         ein eine einem einen einer eines es für gegen haben hat ihre im in ist jahr jede kein \
         keine mehr mit nach nicht noch oder seit sich sie sind sowie über um und uns unser unsere \
         unserem unseren unserer unter vom von vor was werden wie wir wird wurde wurden zu zum zur",
    ),
    (
        Lang::Fra,
        "a à au aux avec avons ce ces cette chez d dans de depuis des du elle en est et été il ils \
         l la le les leur leurs ne nos notre nous on ont ou par pas plus pour qu que qui sa se ses \
         son sont sur tous un une",
    ),
    (
        Lang::Spa,
        "a al año como con de del desde el en entre es esta este fue ha han hemos la las lo los más \
         no nuestra nuestras nuestro nuestros para por que se sin sobre son su sus todos un una y",
    ),
    (
        Lang::Ita,
        "a abbiamo ai al alla che come con da dal dei del dell della delle di e è gli ha hanno i il \
         in l la le nel nella nelle non nostra nostre nostri nostro per più si sono su tra un una",
    ),
    (
        Lang::Por,
        "a à ao aos as até com como da das de do dos e é em entre foi mais na não nas no nos nossa \
         nossas nosso nossos o os para pela pelo por que são se sua um uma",
    ),
    (
        Lang::Nld,
        "aan als bij dat de deze die dit door een en hebben heeft het in is meer met naar niet of om \
         ons onze ook op over te tot uit van voor was we werd wij worden wordt zijn",
    ),
    (
        Lang::Swe,
        "alla är att av de den det en ett för från har i inte med och om på sig som till under vår våra vårt vi",
    ),
    (
        Lang::Dan,
        "af alle at de den der det en er et for fra har i ikke med og om på sig som til under vi vores",
    ),
    (
        Lang::Nob,
        "å alle at av de den det en er et for fra har i ikke med og om på seg som til under vår våre vårt vi",
    ),
    (
        Lang::Fin,
        "ei että ja joka jotka kanssa kuin mukaan myös oli olemme on ovat se sekä tai tämä vuonna",
    ),
    (Lang::Pol, "dla do i jest na naszych nie o od oraz po przez roku są się to w we z za ze że"),
    (
        Lang::Ces,
        "a byl byla do i jako je jsme jsou k na naše našich o od po pro roce se v ve z za ze že",
    ),
    (
        Lang::Ron,
        "a al am au care cu de din este în la mai noastre nostru nu o pe pentru prin se și şi sunt un",
    ),
    (Lang::Cat, "a al als amb d de del dels el els en és i l la les més no per que un una"),
    (Lang::Hun, "a az egy és hogy is kell már meg mint nem vagy valamint van volt"),
    (Lang::Tur, "bir bu çok da daha de en gibi her için ile kadar olan olarak tüm ve veya"),
    (
        Lang::Ind,
        "adalah akan dalam dan dari dengan di ini itu kami ke oleh pada tahun telah tidak untuk yang",
    ),
    (Lang::Vie, "các cho chúng có của đã để được không là một năm những tôi trong và về với"),
];
const LONGEST_WORD: usize = 8;

/// Each word's languages, as a bit for each row of [`WORDS`].
static LANGUAGES: LazyLock<FxHashMap<&str, u32>> = LazyLock::new(|| {
    let mut languages = FxHashMap::default();
    for (row, (_, words)) in WORDS.iter().enumerate() {
        words.split_whitespace().for_each(|word| *languages.entry(word).or_default() |= 1 << row);
    }
    languages
});

/// What a sentence's words say of its language. Names say nothing, so only the first word may have
/// a capital.
#[derive(Default)]
pub struct Votes {
    votes: [usize; WORDS.len()],
    pub words: usize,
    /// Whether the first word has voted.
    pub is_opened: bool,
    pub lower_case_words: usize,
    /// Those in lower case that have a letter beyond ASCII.
    pub accented_words: usize,
}

impl Votes {
    /// Stops once English leads by two, as it does within a few words of most English sentences.
    pub fn count(text: &str) -> Self {
        let mut this = Self::default();
        // A word is set off by spaces or an apostrophe: the "de" of "bmw.de" is none.
        for token in text.split([' ', '\'', '’']) {
            let word = token.trim_end_matches([',', '.', ';', ':', '!', '?']);
            let Some(first) = word.chars().next().filter(|it| it.is_alphabetic()) else { continue };
            this.words += 1;
            if first.is_lowercase() {
                this.lower_case_words += 1;
                this.accented_words += usize::from(is_accented(word));
                this.vote(word);
            } else if this.words == 1 && word.chars().nth(1).is_some_and(char::is_lowercase) {
                this.vote(&word.to_lowercase());
                this.is_opened = this.most() > 0;
            }
            let [english, others @ ..] = &this.votes;
            if *english >= 2 && others.iter().all(|other| other + 2 <= *english) {
                break;
            }
        }
        this
    }

    fn vote(&mut self, word: &str) {
        let rows = (word.len() <= LONGEST_WORD).then(|| LANGUAGES.get(word)).flatten();
        let mut rows = rows.copied().unwrap_or(0);
        while rows != 0 {
            self.votes[rows.trailing_zeros() as usize] += 1;
            rows &= rows - 1;
        }
    }

    /// The most votes that any language has.
    pub fn most(&self) -> usize {
        self.votes.into_iter().max().unwrap_or(0)
    }

    /// The languages that have them, if there are any votes.
    pub fn leaders(&self) -> impl Iterator<Item = Lang> {
        let most = self.most().max(1);
        WORDS.iter().zip(self.votes).filter(move |(_, votes)| *votes == most).map(|(row, _)| row.0)
    }
}

fn is_accented(word: &str) -> bool {
    !word.is_ascii() && word.chars().any(|it| !it.is_ascii() && it.is_alphabetic())
}
