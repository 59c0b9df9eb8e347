use super::*;

const FOREIGN: [(&str, &str); 21] = [
    ("de", "WIR HABEN DEN ANTEIL DER FRAUEN GESTEIGERT."),
    ("de", "Wir haben unsere Emissionen um zwölf Prozent gesenkt."),
    ("de", "Der Frauenanteil in Führungspositionen stieg auf 40 Prozent."),
    ("de", "Wir sparen Wasser."),
    ("de", "Kleinbauern erhalten Saatgut."),
    ("de", "Investitionen in Bildung stiegen deutlich."),
    ("es", "Financiamos pozos para 40 aldeas."),
    ("es", "Construimos 400 pisos con alquileres al alcance de enfermeros y conductores."),
    ("pl", "Odnowiliśmy zabytkowy ratusz."),
    ("fr", "Chaque site recycle son papier."),
    ("fr", "Nous avons réduit notre consommation d'eau."),
    ("fr", "L’énergie solaire couvre la moitié des besoins du site."),
    ("es", "Redujimos las emisiones de nuestras fábricas."),
    ("it", "Abbiamo ridotto i rifiuti nelle nostre sedi."),
    ("pt", "Reduzimos o consumo de água em todas as fábricas."),
    ("nl", "Wij hebben het afval van onze fabrieken gehalveerd."),
    ("fi", "Vähensimme päästöjä ja säästimme vettä."),
    ("pl", "Zmniejszyliśmy zużycie wody w naszych zakładach."),
    ("ru", "Мы сократили выбросы на всех наших заводах в прошлом году."),
    ("ja", "当社はCO2排出量を削減しました。"),
    ("zh", "公司减少了用水量"),
];

const ENGLISH: [&str; 21] = [
    "We cut our emissions.",
    "Emissions fell sharply.",
    "Nestlé España, Banco de Chile, Société Générale",
    "Our plant in São José dos Campos recycles its water.",
    "Die casting uses less energy.",
    "See bmw.de or www.example.com.",
    "Particulates 12 μg/m³",
    "Smith et al. 2020",
    "p. 88 et seq.",
    "The 三菱 plant has a solar roof.",
    "",
    "Renewable electricity target met.",
    "Unsafe water kills; children die daily.",
    "Fewer workers die.",
    "Women in Tech",
    "Less CO2, at Émile's café.",
    "We run soup kitchens in eleven towns.",
    "Green hydrogen powers kilns.",
    "Natural gas sales averaged 410 million cubic feet a day.",
    "Scope 1 emissions: 12,000 t CO2 e.",
    "WE CUT OUR EMISSIONS.",
];

fn english() -> Languages {
    Languages::stated(&["en"])
}

#[test]
fn other_languages_are_named_and_names_in_english_are_not_taken_for_them() {
    for (code, sentence) in FOREIGN {
        assert_eq!(english().foreign(sentence).map(Language::code), Some(code), "{sentence}");
        assert_eq!(Languages::stated(&["en", code]).foreign(sentence), None, "{sentence}");
        assert_eq!(Languages::default().foreign(sentence), None);
    }
    for sentence in ENGLISH {
        assert_eq!(english().foreign(sentence), None, "{sentence}");
    }
    let to_german = Languages::stated(&["de-AT"]).foreign("We cut the waste of our plants.");
    assert_eq!(to_german.map(Language::code), Some("en"));
}

#[test]
fn a_document_fails_only_if_more_of_its_sentences_are_foreign_than_not() {
    let (german, figures) = (FOREIGN[0].1, "Umsatz 2023 1.204");
    english().check([german, ENGLISH[1]]).unwrap();
    english().check([figures]).unwrap();
    let error = english().check([german, german, ENGLISH[0], figures, figures]).unwrap_err();
    assert!(error.to_string().contains("mostly in German, and this model reads only English"));
}

#[test]
fn a_list_of_fragments_is_judged_as_a_whole() {
    let german = "Emissionen deutlich gesenkt, Frauenanteil weiter erhöht, \
        Wasserverbrauch stark reduziert, Nachhaltige Lieferketten ausgebaut";
    assert!(english().check(german.split(", ")).is_err());
    let list = "Emissions sharply reduced, Female managers promoted, Water consumption halved, \
        Sustainable supply chains expanded";
    english().check(list.split(", ")).unwrap();
}

#[test]
fn every_language_has_a_short_code_that_leads_back_to_it() {
    for &lang in Lang::all() {
        let code = Language(lang).code();
        assert_eq!((code.len(), Language::from_code(code)), (2, Some(Language(lang))));
    }
    assert!(Languages::stated(&["en", "sw"]).is_any());
}

/// Lines of a passage's code and a sentence.
#[track_caller]
fn assert_passages(lines: &str) {
    let lines: Vec<_> = lines.lines().filter_map(|line| line.trim().split_once(' ')).collect();
    let mut passages = Passages::default();
    lines.iter().for_each(|(_, sentence)| passages.push(*sentence));
    passages.flush();
    let found = std::iter::from_fn(|| passages.pop());
    let found: Vec<_> =
        found.map(|it| (it.language.map_or("-", Language::code), it.sentence)).collect();
    assert_eq!(found, lines);
}

#[test]
fn headings_and_figures_take_their_passages_language_and_a_cited_title_starts_none() {
    assert_passages(
        "en Highlights
        en We cut our emissions by a third.
        en Bundesverband der Industrie und des Handels
        en Our plants recycle their water.
        en Water withdrawal 2023: 41
        de Klimaschutz und Umwelt
        de Wir haben die Emissionen gesenkt.
        de Code of Conduct
        de Scope 3 in Tonnen
        de Das Werk spart seit Mai viel Wasser.
        ja 環境報告書
        ja 当社は排出量を削減しました。
        ja 水使用量
        ja 工場では雨水を使っています。
        zh 公司减少了用水量。",
    );
}

#[test]
fn a_list_without_full_stops_is_a_passage_and_figures_alone_are_in_none() {
    assert_passages(
        "en The list is in German.
        de Senkung der Emissionen in den Werken
        de Ausbau der Schulungen für die Belegschaft
        de Prüfung von Lieferanten auf den Schutz der Wälder
        en That is all.",
    );
    assert_passages("- 2023 41\n- 2024 39");
}

#[test]
fn what_tells_no_language_is_not_held_for_ever() {
    let mut passages = Passages::default();
    (0..1000).for_each(|_| passages.push("41"));
    assert!(std::iter::from_fn(|| passages.pop()).count() > 900);
}
