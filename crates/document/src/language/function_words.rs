//! Tells languages in Latin letters apart by their commonest words and endings, which works on a
//! short sentence and is much quicker than counting trigrams.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use whatlang::Lang;

/// The commoner languages come first. English's list has words that only keep another language from
/// claiming them.
const WORDS: [(Lang, &str); 19] = [
    (
        Lang::Eng,
        "a about across after all also an and any are as at be been being between both but by can \
         children could do does during each every far few fewer for from given green had has have \
         he her his how i if in into is it its less many may men more most must new no not now of \
         often on once only or other our out over per plus seq seqq seven she should since some \
         son such taken than that the their them there these they this those three through to two \
         under up upon us was we were what when where which while who will with within without \
         women would you your",
    ),
    (
        Lang::Deu,
        "aber alle allen alles als am an auch auf aus bei beim bereits bis dabei damit das dass \
         dem den der deren des die diese diesem diesen dieser dieses drei durch eine ein einem \
         einen einer eines es für gab gegen gibt haben hat hier ihre ihren ihrer ihr im immer in \
         ist jahr jede jeden jeder jedes jetzt kann keine keinen kein können mehr mit müssen muss \
         nach neue neuen nicht noch nun nur oder ohne schon sehr seinen seiner seine seit sich \
         sie sind sollen soll sowie über um und unserem unseren unserer unsere unser uns unter \
         viele vier vom von vor waren was werden wie wird wir wollen wurden wurde zum zur zu zwei \
         zwischen",
    ),
    (
        Lang::Fra,
        "a afin ainsi après au aucun aucune aussi aux avec avons à ce certains ces cette chaque \
         chez contre dans d de depuis des deux dont du elle en entre est était et été être il ils \
         la le les leur leurs l lors mais moins ne n nos notre nous on ont ou par pas plusieurs \
         plus pour quatre que qui qu sans sa sera se ses son sont sous sur tous toutes toute tout \
         très trois une un vers",
    ),
    (
        Lang::Spa,
        "a al año cada como con cuatro de del desde dos durante el en entre es esta está están \
         estas este estos fue fueron ha han hasta hay hemos hubo la las lo los más mediante \
         muchas muchos muy no nuestra nuestras nuestro nuestros para pero por que quienes según \
         ser se sin sobre son sus su también tienen tiene todas toda todos todo tres una un ya y",
    ),
    (
        Lang::Ita,
        "a abbiamo ai al alla anche che come con da dal dei del della dell delle di e è gli ha \
         hanno i il in la le l nella nelle nel non nostra nostre nostri nostro ogni per più si \
         sono su tra tutte tutti una un",
    ),
    (
        Lang::Por,
        "a ao aos as até à cada com como da das de do dos e em entre é foi mais na não nas no nos \
         nossa nossas nosso nossos o os para pela pelo por que são se sua também todas todos três \
         uma um",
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
const LONGEST_WORD: usize = 9;
/// English keeps their accents, so they speak for no language.
const LOANWORDS: [&str; 10] = [
    "attaché",
    "café",
    "cliché",
    "crèche",
    "début",
    "décor",
    "façade",
    "naïve",
    "protégé",
    "résumé",
];

/// Endings that English words seldom have, or that only they have. A short sentence may have none
/// of the common words.
const ENDINGS: [(Lang, &str); 9] = [
    (
        Lang::Eng,
        "ed ing ings ly ty ry cy gy ay th ght ess ship ful ous ize ate ates ive tion ons ogen",
    ),
    (Lang::Deu, "en ung keit heit lich liche isch ische iert ierte gt kt zt mmt ogen"),
    (Lang::Fra, "é és ée ées ère ères ez eux aux eur eurs ient ive tion ons"),
    (Lang::Spa, "ón iones dad dades ado ada adas ido aron eron ó os mos"),
    (Lang::Ita, "ione ioni iamo ato ati ità ano ono"),
    (Lang::Por, "ão ões dade dades ado ada adas ido aram os mos"),
    (Lang::Nld, "en lijk lijke heid"),
    (Lang::Swe, "arna erna orna ligt liga"),
    (Lang::Pol, "ów śmy emy ych ją ję ę ji ści ały ała cy ty"),
];
const SHORT_SENTENCE: usize = 10;
const SHORTEST_STEM: usize = 3;
const LONGEST_ENDING: usize = 5;

/// For each word or ending, its languages, as a bit for each row of [`WORDS`].
type Index = FxHashMap<&'static str, u32>;
static BY_WORD: LazyLock<Index> = LazyLock::new(|| index(&WORDS));
static BY_ENDING: LazyLock<Index> = LazyLock::new(|| index(&ENDINGS));

fn index(lists: &[(Lang, &'static str)]) -> Index {
    let mut index = Index::default();
    for &(lang, list) in lists {
        let bit = 1 << row(lang).expect("a language with endings has words");
        list.split_whitespace().for_each(|entry| *index.entry(entry).or_default() |= bit);
    }
    index
}

fn row(lang: Lang) -> Option<usize> {
    WORDS.iter().position(|&(listed, _)| listed == lang)
}

/// What a sentence's words say of its language. Names say nothing, so only the first word may have
/// a capital.
#[derive(Default)]
pub struct Votes {
    votes: [usize; WORDS.len()],
    /// By how many common words, endings aside, another language beats English.
    pub foreign_lead: usize,
    pub words: usize,
    /// Whether the first word is a common one.
    pub is_opened: bool,
    pub lower_case_words: usize,
    /// Those in lower case that have a letter beyond ASCII.
    pub accented_words: usize,
}

impl Votes {
    /// Endings count only in a short sentence whose common words leave English in doubt.
    pub fn count(text: &str, is_sentence: bool) -> Self {
        let mut votes = Self::count_with(text, false);
        if votes.lead(Lang::Eng) > 0 {
            return votes;
        }
        let foreign_lead = votes.most() - votes.of(Lang::Eng);
        // Dutch has "we" and "in" too, and the ending of "eleven" must not break that tie.
        let is_english_enough = foreign_lead == 0 && votes.of(Lang::Eng) >= 2;
        if is_sentence && votes.words <= SHORT_SENTENCE && !is_english_enough {
            votes = Self::count_with(text, true);
        }
        votes.votes[0] = votes.votes[0].saturating_sub(votes.accented_words);
        Self { foreign_lead, ..votes }
    }

    /// Stops once English leads by two, as it does within a few words of most English sentences.
    fn count_with(text: &str, endings: bool) -> Self {
        let mut this = Self::default();
        // A word is set off by spaces or an apostrophe: the "de" of "bmw.de" is none.
        for token in text.split([' ', '\'', '’']) {
            let word = token.trim_end_matches([',', '.', ';', ':', '!', '?']);
            let Some(first) = word.chars().next().filter(|it| it.is_alphabetic()) else { continue };
            this.words += 1;
            if !word.is_ascii() && LOANWORDS.contains(&word.trim_end_matches('s')) {
                this.lower_case_words += 1;
            } else if first.is_lowercase() {
                this.lower_case_words += 1;
                this.accented_words += usize::from(is_accented(word));
                this.vote(word, endings);
            } else if this.words == 1 && word.chars().nth(1).is_some_and(char::is_lowercase) {
                this.is_opened = this.vote(&word.to_lowercase(), endings);
            }
            if this.votes[0] >= 2 && this.lead(Lang::Eng) >= 2 {
                break;
            }
        }
        this
    }

    /// Whether it is a common word. If not, its longest known ending may vote.
    fn vote(&mut self, word: &str, endings: bool) -> bool {
        let common = (word.len() <= LONGEST_WORD).then(|| BY_WORD.get(word)).flatten();
        let by_ending = || {
            let mut starts =
                word.len().saturating_sub(LONGEST_ENDING).max(SHORTEST_STEM)..word.len();
            starts.find_map(|start| BY_ENDING.get(word.get(start..)?))
        };
        let mut rows = common.or_else(|| endings.then(by_ending).flatten()).copied().unwrap_or(0);
        while rows != 0 {
            self.votes[rows.trailing_zeros() as usize] += 1;
            rows &= rows - 1;
        }
        common.is_some()
    }

    pub fn of(&self, lang: Lang) -> usize {
        row(lang).map_or(0, |row| self.votes[row])
    }

    /// By how many votes English beats all others, or another language beats English.
    pub fn lead(&self, lang: Lang) -> usize {
        let [english, others @ ..] = self.votes;
        let rival =
            if lang == Lang::Eng { others.into_iter().fold(0, usize::max) } else { english };
        self.of(lang).saturating_sub(rival)
    }

    /// A list of names has few words in lower case, even beside German.
    pub fn is_prose(&self) -> bool {
        3 * self.lower_case_words >= self.words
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
