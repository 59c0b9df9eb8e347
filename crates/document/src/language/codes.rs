//! A language, by its ISO 639 codes.

use std::fmt;

use whatlang::Lang;

/// whatlang's ISO 639-3 codes, each with the two letters that model cards use.
const CODES: &str = "afr:af aka:ak amh:am ara:ar aze:az bel:be ben:bn bul:bg cat:ca ces:cs cmn:zh \
    cym:cy dan:da deu:de ell:el eng:en epo:eo est:et fin:fi fra:fr guj:gu heb:he hin:hi hrv:hr \
    hun:hu hye:hy ind:id ita:it jav:jv jpn:ja kan:kn kat:ka khm:km kor:ko lat:la lav:lv lit:lt \
    mal:ml mar:mr mkd:mk mya:my nep:ne nld:nl nob:no ori:or pan:pa pes:fa pol:pl por:pt ron:ro \
    rus:ru sin:si slk:sk slv:sl sna:sn spa:es srp:sr swe:sv tam:ta tel:te tgl:tl tha:th tuk:tk \
    tur:tr ukr:uk urd:ur uzb:uz vie:vi yid:yi zul:zu";

/// A language that goalsum can recognise. It displays as its English name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Language(pub(super) Lang);

impl Language {
    /// From a code such as `de`, `deu` or `de-AT`.
    pub fn from_code(code: &str) -> Option<Self> {
        let code = code.split(['-', '_']).next()?.to_ascii_lowercase();
        // Model cards name Norwegian by either.
        let code = if code == "nb" { "no".into() } else { code };
        let long = codes().find(|&(_, short)| short == code).map_or(&*code, |(long, _)| long);
        Lang::from_code(long).map(Self)
    }

    /// Its ISO 639-1 code, such as `de`.
    pub fn code(self) -> &'static str {
        let own = self.0.code();
        codes().find(|&(long, _)| long == own).map_or(own, |(_, short)| short)
    }
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.0 == Lang::Cmn { "Chinese" } else { self.0.eng_name() })
    }
}

fn codes() -> impl Iterator<Item = (&'static str, &'static str)> {
    CODES.split_whitespace().filter_map(|pair| pair.split_once(':'))
}
