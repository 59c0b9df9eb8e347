//! One page that holds its own style, script and data, and asks the network for nothing.

mod link;

use std::collections::BTreeMap;

use goalsum_core::ranking::{RankOptions, RankedReport, Reports, STEPS, USUAL_STEP};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde::Serialize;

use super::wording::{cite, coverage, foreign_note, is_sdg, quote, title};
pub use link::link;

const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";
const STYLE: &str = concat!(include_str!("page.css"), include_str!("compare.css"));
/// One module, in which each part may use those before it.
const SCRIPT: &str = concat!(
    include_str!("common.js"),
    include_str!("passages.js"),
    include_str!("coverage.js"),
    include_str!("compare.js"),
    include_str!("changes.js"),
    include_str!("controls.js"),
);

/// What the script is told. It draws and filters; what is selected, and its order, is settled.
#[derive(Serialize)]
struct Data<'a> {
    reports: &'a [RankedReport],
    /// For each report, as far as they go.
    links: &'a [Option<String>],
    notes: Vec<Option<String>>,
    /// The titles of the targets that passages name.
    targets: BTreeMap<&'static str, &'static str>,
    usual_top: usize,
}

/// The page of reports that were ranked with [`RankOptions::page`]. Whatever they hold stays text.
pub fn page(reports: &Reports) -> String {
    page_with_links(reports, &[])
}

/// `links` lead to the documents that are PDFs.
pub fn page_with_links(
    Reports { documents, failures }: &Reports,
    links: &[Option<String>],
) -> String {
    let summaries = || documents.iter().flat_map(|report| &report.summaries);
    let targets = summaries().flat_map(|it| &it.passages).flat_map(|it| &it.targets);
    let data = Data {
        reports: documents,
        links,
        notes: documents.iter().map(foreign_note).collect(),
        targets: targets.map(|target| (target.code(), target.title())).collect(),
        usual_top: RankOptions::USUAL_TOP,
    };
    let data = serde_json::to_string(&data).expect("the data's keys are strings and numbers");
    let subject = match &documents[..] {
        [only] => only.title.clone(),
        all => format!("{} reports", all.len()),
    };
    let kicker = match summaries().all(is_sdg) {
        true => "Sustainable Development Goals",
        false => "Summary by topic",
    };
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="generator" content="goalsum";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { (subject) " · goalsum" }
                style { (PreEscaped(STYLE)) }
            }
            body {
                header {
                    div { p.kicker { (kicker) } h1 #subject { (subject) } }
                    (control())
                }
                main {
                    @if !failures.is_empty() {
                        ul.notes aria-label="Files that could not be read" {
                            @for failure in failures {
                                li {
                                    "Not read: "
                                    @if !failure.error.contains(&failure.document) { (failure.document) ": " }
                                    (failure.error)
                                }
                            }
                        }
                    }
                    (comparison())
                    (one_report())
                    noscript {
                        p.notes { "With scripts allowed, this page has charts and all passages." }
                        @for report in documents { (outline(report)) }
                    }
                }
                footer {
                    "Made by goalsum " (env!("CARGO_PKG_VERSION")) ". A score, from 0 to 1, is a "
                    "model’s estimate that a sentence speaks on a subject. It does not say "
                    "that the sentence is true, or that the company does well."
                }
                // Without a `<`, no document's text can end the element.
                script #data type="application/json" { (PreEscaped(data.replace('<', "\\u003c"))) }
                script type="module" { (PreEscaped(SCRIPT)) }
            }
        }
    };
    page.into_string()
}

/// For viewers that run no scripts, such as the preview of a mail's attachment.
fn outline(report: &RankedReport) -> Markup {
    html! {
        h2 { (report.title) " (" (report.document) ")" }
        @for summary in &report.summaries {
            @if let Some(best) = summary.passages.first() {
                h3 { (title(summary)) " (" (coverage(summary)) ")" }
                p { (quote(best)) @if let Some(pages) = cite(best) { " (" (pages) ")" } }
            }
        }
    }
}

fn control() -> Markup {
    html! {
        div #control hidden {
            label for="step" { "Selection" }
            output #step-name for="step" {}
            span aria-hidden="true" { "Looser" }
            input #step type="range" min="0" max=(STEPS - 1) value=(USUAL_STEP) autocomplete="off";
            span aria-hidden="true" { "Stricter" }
        }
    }
}

/// The frames that the script fills for several reports.
fn comparison() -> Markup {
    html! {
        div #comparison hidden {
            section.card aria-labelledby="heat-title" {
                h2 #heat-title { "Coverage of all reports" }
                p.hint { "Each cell is a share of its report’s sentences, in percent. Choose one to read them." }
                div.scrolls { table #heat-map {} }
            }
            section #across .card aria-labelledby="across-title" {
                div.tools {
                    h2 #across-title { "Side by side" }
                    div #goal-choice role="group" aria-label="What to compare" {}
                }
                p.hint.advice { "Click a title or a year to correct it. Printing gives every goal." }
                div #columns {}
            }
            section #years .card aria-labelledby="years-title" {
                div.tools {
                    h2 #years-title { "Targets from year to year" }
                    select #earlier aria-label="The earlier report" autocomplete="off" {}
                    select #later aria-label="The later report" autocomplete="off" {}
                }
                div #changes {}
            }
        }
    }
}

/// The frames that the script fills for the report that is open.
fn one_report() -> Markup {
    html! {
        div #report hidden {
            section #overview .card aria-labelledby="overview-title" {
                h2 #overview-title tabindex="-1" {}
                p #totals .hint role="status" {}
                ul #warnings .notes aria-label="Warnings" {}
                table #coverage {}
            }
            section #reading aria-labelledby="reading-title" {
                div.tools {
                    h2 #reading-title { "Passages" }
                    input #search type="search" placeholder="Find words" aria-label="Find words in the passages" autocomplete="off";
                    select #order aria-label="Order of passages" autocomplete="off" {
                        option value="best" { "Best first" }
                        option value="place" { "In reading order" }
                    }
                    button #expand type="button" {}
                }
                div #passages {}
            }
        }
    }
}
