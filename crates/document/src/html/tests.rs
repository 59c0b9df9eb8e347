use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{Document, FileType, Job, Kind, Pages, Reason};

fn try_read(html: impl AsRef<[u8]>) -> goalsum_base::Result<Document> {
    FileType::Html.extract(html.as_ref().into(), Job::new(&Pages::default()))
}

fn read(html: &str) -> Document {
    try_read(html).unwrap()
}

fn texts(html: &str) -> Vec<String> {
    read(html).units.into_iter().map(|unit| unit.text).collect()
}

/// Each unit as "kind: text".
fn kinds(html: &str) -> Vec<String> {
    read(html).units.iter().map(|unit| format!("{}: {}", unit.kind.name(), unit.text)).collect()
}

#[test]
fn blocks_have_the_kinds_of_a_pdfs() {
    let html = "<title>Impact 2023</title><h1>Water</h1><p>We dug <b>40</b> wells.<sup>1</sup> \
        They give 9 m<sup>3</sup> and save CO<sub>2</sub>.<ul><li>Kenya came first.<li><p>Peru followed.\
        </ul><p><b>Energy</b><p style='font-size:150%'>Solar roofs<p>Figure 3<p>– Wind rose too.\
        <p><a href='#a'>Water and more</a><p><sup>1</sup>Two are dry.\
        <section class=footnotes><ol><li>Since 2020.<a role=doc-backlink href=#b>↩</a></ol></section>";
    let expected = [
        "heading: Water",
        "prose: We dug 40 wells.",
        "prose: They give 9 m³ and save CO2.",
        "bullet: Kenya came first.",
        "bullet: Peru followed.",
        "heading: Energy",
        "heading: Solar roofs",
        "label: Figure 3",
        "bullet: Wind rose too.",
        "contents: Water and more",
        "footnote: Two are dry.",
        "footnote: Since 2020.",
    ];
    assert_eq!(kinds(html), expected);
    assert_eq!((read(html).title.as_deref(), read(html).year), (Some("Impact 2023"), Some(2023)));
}

#[test]
fn what_a_browser_would_not_show_is_left_out_and_listed() {
    let document = read(
        "<?xml version='1.0'?><html xmlns='http://www.w3.org/1999/xhtml'><head><title/><script src='a'/>
        <style>.gone, #x > p {display:none} .wide {display:none} .dim {visibility:hidden}
        @media (min-width: 9px) {.wide {display:block}} @media print {p {display:none}}
        p:hover {display:none} .reader {position:absolute; left:-9999px}</style></head><body>
        <ix:header><ix:hidden><ix:nonNumeric>A hidden fact.</ix:nonNumeric></ix:hidden>
        <ix:resources><xbrli:context>2023-12-31</xbrli:context></ix:resources></ix:header>
        <header><a href='/'>Acme</a><h1>Our year</h1></header><nav><p>Go home.</p></nav>
        <script>if (a <b) write('<p>Written.</p>')</script><!-- <p>A comment.</p> -->
        <p>We saved <ix:nonFraction>1,204</ix:nonFraction> t<span class='gone'>RACE</span> of
        steel <![CDATA[& <tin>]]>.</p><div id='x'><p>A child.</p><div><p>A grandchild stays.</p></div></div>
        <p class='wide'>Wide screens show this.</p><p class='reader'>Skip it.</p><p hidden=''>Not yet.</p>
        <div class='dim'>Dim.<p style='visibility:visible'>This shows.</p></div>
        <footer><p>All rights reserved.</p></footer></body></html>",
    );
    let texts: Vec<_> = document.units.iter().map(|unit| &*unit.text).collect();
    let shown = ["A grandchild stays.", "Wide screens show this.", "This shows."];
    assert_eq!(texts, [&["Our year", "We saved 1,204 t of steel & <tin>."][..], &shown].concat());
    let left_out: Vec<_> = document.left_out.iter().map(ToString::to_string).collect();
    let expected = [
        "invisible: A hidden fact.",
        "navigation: Acme",
        "navigation: Go home.",
        "invisible: RACE",
        "invisible: A child.",
        "off the page: Skip it.",
        "invisible: Not yet.",
        "invisible: Dim.",
        "running text: All rights reserved.",
    ];
    assert_eq!(left_out, expected);
}

#[test]
fn what_a_later_rule_or_a_size_of_its_own_shows_again_is_read() {
    let html = "<style>.tab{display:none} .active{display:block} .tab{width:100%}
        .row{font-size:0} .col{font-size:var(--body)}</style>
        <p class='tab active'>This tab is open.<p class=tab>That one is not.</p>
        <div class=row><p class=col>This column shows.<p style='font-size:small'>So does this one.
        <p style='font-size:inherit'>That one does not.</div>";
    assert_eq!(texts(html), ["This tab is open.", "This column shows.", "So does this one."]);
}

#[test]
fn rows_read_with_their_headings_and_tables_that_lay_out_text_dissolve() {
    let document = read(
        "<table><tr><th>Site<th>Fuel<th colspan=3>2023
        <tr><td rowspan=2>Kenya<td>Gas<td>$<td>(40<td>)<tr><td>Oil<td colspan=2>7<td>%</table>",
    );
    let rows: Vec<_> = document.units.iter().map(|it| (&*it.text, it.headed.as_deref())).collect();
    let expected = [
        ("Site | Fuel | 2023", None),
        ("Kenya | Gas | $(40)", Some("Site: Kenya; Fuel: Gas; 2023: $(40)")),
        ("Oil | 7%", Some("Fuel: Oil; 2023: 7%")),
    ];
    assert_eq!(rows, expected);

    let page = "<table><tr><td><h2>Waste</h2>It fell. It will fall.<table><tr><td>•<td>Glass fell most.\
        <tr><td>(1)<td>By weight.</table>That is all.</table>";
    let expected = [
        "heading: Waste",
        "prose: It fell.",
        "prose: It will fall.",
        "bullet: Glass fell most.",
        "footnote: By weight.",
        "prose: That is all.",
    ];
    assert_eq!(kinds(page), expected);
}

#[test]
fn years_replace_marked_headings_only_where_those_do_not_name_them() {
    let last = |header: &str| {
        let rows = "<tr><td>Waste<td>2024<td>2025<tr><td>Water<td>2019<td>2030";
        read(&format!("<table><tr>{header}{rows}</table>")).units.pop().unwrap().headed.unwrap()
    };
    assert_eq!(last("<th>Aim<th>From<th>By"), "Aim: Water; From: 2019; By: 2030");
    for header in ["<th>Air<th>2022<th>2023", "<th>Air<th colspan=2>Year"] {
        assert_eq!(last(header), "Waste: Water; 2024: 2019; 2025: 2030");
    }
}

#[test]
fn rows_do_not_repeat_a_heading_of_any_length() {
    let table =
        format!("<table><tr><th>Site<th>{}<tr><td>Kenya<td>40</table>", "wells ".repeat(99));
    let row = read(&table).units.pop().unwrap();
    assert_eq!((&*row.text, row.headed), ("Kenya | 40", None));
}

#[test]
fn lines_that_lost_their_stylesheet_are_joined_again() {
    let html = "<div>In the past year we cut the emissions of our plant near</div>\
        <div>Hamburg by a third, and we expect a further reduc-</div><div>tion by 2030.</div>\
        <div>Our people</div><div>They were trained.</div>";
    let sentence = "In the past year we cut the emissions of our plant near Hamburg by a third, and \
        we expect a further reduction by 2030.";
    assert_eq!(texts(html), [sentence, "Our people", "They were trained."]);
}

#[test]
fn a_sign_or_a_day_is_no_list_mark() {
    for text in ["− €5 million came from sales.", "> US$50m went into wells."] {
        assert_eq!(kinds(&format!("<p>{text}")), [format!("prose: {text}")]);
    }
    let lines = ["Wir hatten in unseren Werken zum", "31. Dezember 2023 keine Kohle mehr."];
    assert_eq!(texts(&lines.map(|it| format!("<div>{it}</div>")).concat()), [lines.join(" ")]);
    assert_eq!(kinds("<p>Our aims for this year<p>1. We dig wells.")[1], "bullet: We dig wells.");
}

#[test]
fn a_web_page_that_positions_a_few_things_has_no_pages() {
    let document = read(
        "<div style='position:relative;height:400px'><p style='position:absolute;left:9px;top:9px'>
        We care.</p></div><p>We built wells for forty villages in the north.</p>",
    );
    assert_eq!((document.pages, document.units.len()), (0, 2));
    assert!(document.units.iter().all(|unit| unit.page.is_none()));
}

#[test]
fn an_encoding_is_the_one_declared_and_never_a_guess() {
    let latin =
        |head: &str| [head.as_bytes(), b"<p>C\xf4te d\x92Ivoire has wells.</html>"].concat();
    for head in [
        "<meta charset=windows-1252>",
        "<META HTTP-EQUIV='Content-Type' CONTENT='text/html; charset=ISO-8859-1'>",
        "<?xml version='1.0' encoding='ISO-8859-1'?><html>",
    ] {
        assert_eq!(try_read(latin(head)).unwrap().units[0].text, "Côte d’Ivoire has wells.");
    }
    assert!(try_read(latin("<html>")).unwrap_err().to_string().contains("not UTF-8"));
}

#[test]
fn what_is_no_whole_report_is_refused() {
    for (html, cause) in [
        ("<?xml version='1.0'?><html><p>We cut waste.</p><p>We", "cut off"),
        ("<?xml version='1.0'?><xbrl><fact>We cut waste.</fact></xbrl>", "an XML file"),
        ("<div id=app></div><script>start()</script>", "shows no text"),
        ("<title>a.pdf · goalsum</title><p>We cut waste.", "goalsum wrote"),
    ] {
        let error = try_read(html).unwrap_err().to_string();
        assert!(error.contains(cause), "{html}: {error}");
    }
}

#[rustfmt::skip]
const WORDS: [&str; 24] = [
    "water", "our", "emissions", "suppliers", "in", "Kenya", "fell", "by", "12%", "and", "women",
    "will", "little", "renewable", "Hamburg", "of", "2030", "workforce", "a", "mill", "illicit",
    "communities", "the", "measured",
];

fn sentences(random: &mut fastrand::Rng, count: usize) -> Vec<String> {
    let sentence = |_| {
        let words = (0..random.usize(4..25)).map(|_| random.choice(WORDS).unwrap());
        format!("We {} today.", words.collect::<Vec<_>>().join(" "))
    };
    (0..count).map(sentence).collect()
}

/// With spans that start and end anywhere, within words too.
fn with_spans(text: &str, random: &mut fastrand::Rng) -> String {
    let mut html = String::new();
    for piece in text.as_bytes().chunks(random.usize(2..9)).map(|it| str::from_utf8(it).unwrap()) {
        html += &match random.u8(..5) {
            0 => format!("<span class='ls'>{piece}</span>"),
            1 => format!("<span class='_ kern'></span>{piece}"),
            2 => format!("<ix:nonNumeric name='a'>{piece}</ix:nonNumeric>"),
            _ => piece.into(),
        };
    }
    html
}

/// In pixels, at a size of 10.
fn width(text: &str) -> f32 {
    let of_letter = |letter| match letter {
        'i' | 'l' | 't' | '.' | ' ' => 2.6,
        'm' | 'w' | 'W' | '%' => 8.0,
        _ => 5.0,
    };
    text.chars().map(of_letter).sum()
}

fn wrapped(text: &str, column: f32) -> Vec<String> {
    let mut lines = vec![String::new()];
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if width(line) + width(word) < column => *line += &format!("{word} "),
            _ => lines.push(format!("{word} ")),
        }
    }
    lines
}

/// The ways in which converters position text.
#[derive(Clone, Copy, Debug)]
enum Converter {
    /// A class for each position, from the page's foot, with type that is drawn large and scaled.
    Classes,
    /// A style on each line, with the lines of all columns in one order from the top.
    Across,
    /// A box for each word, and no spaces.
    Words,
    /// No element for a page.
    Pageless,
}

/// Pages of two columns, with a running header.
fn converted(text: &str, converter: Converter, random: &mut fastrand::Rng) -> String {
    const ROWS: usize = 12;
    let mut css = String::from(
        ".page{position:relative;width:600px;height:400px} .ls{letter-spacing:-0.02px}
        .t{position:absolute;white-space:pre;font-size:10px} ._{display:inline-block}
        .kern{margin-left:-0.6px} .big{font-size:40px;transform:matrix(.25,0,0,.25,0,0)}",
    );
    let mut body = String::new();
    for (page, lines) in wrapped(text, 235.0).chunks(2 * ROWS).enumerate() {
        let place = |at: usize| (40 + 265 * (at / ROWS), 120 + 13 * (at % ROWS));
        let mut boxes: Vec<_> =
            lines.iter().enumerate().map(|(at, it)| (place(at), &**it)).collect();
        if let Converter::Across = converter {
            boxes.sort_by_key(|&((x, y), _)| (y, x));
        }
        let mut html = String::new();
        for ((x, y), line) in [((40, 20), "Acme annual report")].into_iter().chain(boxes) {
            let at = |x| format!("class='t' style='left:{x}px;top:{y}px'");
            match converter {
                Converter::Classes => {
                    css += &format!(".x{x}{{left:{x}px}}.y{y}{{bottom:{}px}}", 400 - y);
                    html +=
                        &format!("<div class='t big x{x} y{y}'>{}</div>", with_spans(line, random));
                }
                Converter::Words => {
                    let mut x = x as f32;
                    for word in line.split_whitespace() {
                        html += &format!("<span {}>{word}</span>", at(x));
                        x += width(" ") + width(word);
                    }
                }
                _ => {
                    html += &format!(
                        "<div {}>{}</div>\n",
                        at(x as f32),
                        with_spans(line.trim_end(), random)
                    )
                }
            }
        }
        body += &match converter {
            Converter::Pageless => html,
            _ => format!(
                "<div class='page' id='p{page}'><ix:continuation>{html}</ix:continuation></div>"
            ),
        };
    }
    format!(
        "<?xml version='1.0'?><html><head><style>{css}</style></head><body>{body}</body></html>"
    )
}

#[test]
fn a_line_in_several_boxes_has_spaces_only_where_they_are_written() {
    let parts = [(50, "We sell&nbsp;"), (104, "Sun"), (132, "&nbsp;"), (137, "Bi"), (151, "tes.")];
    let part = |(x, text)| format!("<p style='position:absolute;left:{x}px;top:99px'>{text}</p>");
    assert_eq!(texts(&parts.map(part).concat()), ["We sell Sun Bites."]);
}

#[test]
fn positioned_and_flowing_text_keep_their_pages_and_their_order() {
    let line = |y: u32, text: &str| {
        format!("<div style='position:absolute;left:50px;top:{y}px'>{text}</div>")
    };
    let page = |html: String| {
        format!("<div style='position:relative;width:210mm;height:297mm'>{html}</div>")
    };
    let html = [
        page(line(300, "We built wells for forty villages in the") + &line(319, "north of Kenya.")),
        page("<table><tr><td>Wells<td>40</table>".into()),
        page(line(300, "More will follow.")),
    ];
    let document = read(&html.concat());
    let places = document.units.iter().map(|it| (it.page.as_ref().unwrap().number, &*it.text));
    let first = "We built wells for forty villages in the north of Kenya.";
    assert_eq!(Vec::from_iter(places), [(1, first), (2, "Wells | 40"), (3, "More will follow.")]);
    let chosen =
        FileType::Html.extract(html.concat().into(), Job::new(&"2".parse().unwrap())).unwrap();
    assert_eq!((chosen.pages, chosen.units.len()), (3, 1));
}

fn seeded() -> Config {
    Config {
        cases: 16,
        // A smaller seed gives no simpler input.
        max_shrink_iters: 0,
        rng_seed: RngSeed::Fixed(18),
        failure_persistence: None,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_converted_pdfs_sentences_come_out_whole(seed: u64) {
        use Converter::{Across, Classes, Pageless, Words};
        let mut random = fastrand::Rng::with_seed(seed);
        let expected = sentences(&mut random, 70);
        for converter in [Classes, Across, Words, Pageless] {
            let document = read(&converted(&expected.join(" "), converter, &mut random));
            let texts: Vec<_> = document.units.iter().map(|unit| unit.text.clone()).collect();
            let first_wrong = texts.iter().zip(&expected).find(|(text, right)| text != right);
            prop_assert_eq!((first_wrong, texts.len()), (None, expected.len()), "{:?}", converter);
            let headers = document.left_out.iter().filter(|it| it.reason == Reason::RunningText);
            prop_assert_eq!(headers.count() as u32, document.pages, "{:?}", converter);
        }
    }

    #[test]
    fn markup_within_paragraphs_changes_no_sentence(seed: u64) {
        let mut random = fastrand::Rng::with_seed(seed);
        let expected = sentences(&mut random, 12);
        let paragraph = |it: &[String]| format!("<p>{}", with_spans(&it.join("\r\n  "), &mut random));
        let document = read(&expected.chunks(3).map(paragraph).collect::<String>());
        prop_assert!(document.units.iter().all(|unit| unit.kind == Kind::Prose));
        prop_assert_eq!(Vec::from_iter(document.units.into_iter().map(|unit| unit.text)), expected);
    }

    /// However the tags are nested, closed or left open.
    #[test]
    fn every_word_is_in_one_unit_or_left_out_once(seed: u64) {
        const TAGS: [&str; 22] = [
            "p", "div", "table", "tr", "td", "td colspan=900 rowspan=3", "th", "ul", "li", "h2", "b",
            "a href=#", "br", "nav", "footer", "header", "span hidden", "pre", "caption", "thead",
            "div style=position:relative;height:500px", "p style=position:absolute;left:9px;top:90px",
        ];
        let mut random = fastrand::Rng::with_seed(seed);
        let words: Vec<String> = (0..150).map(|nth| format!("word{nth}x")).collect();
        let mut html = String::from("<h1>Start</h1>");
        for word in &words {
            let tag = random.choice(TAGS).unwrap().replace("90px", &format!("{}px", 20 * html.len()));
            html += &format!("<{}{tag}> {word} ", if random.u8(..3) == 0 { "/" } else { "" });
        }
        let document = read(&html);
        let texts = document.units.iter().map(|it| &*it.text).chain(document.left_out.iter().map(|it| &*it.text));
        let all = texts.collect::<Vec<_>>().join(" ");
        for word in &words {
            prop_assert_eq!(all.matches(word).count(), 1, "{} in {}", word, html);
        }
    }
}
