//! One page that holds its own style, script and data, and asks the network for nothing.

mod data;
mod link;

use std::io::{self, Write};
use std::path::PathBuf;

use goalsum_base::Error;
use goalsum_core::pipeline::Selection;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::coverage::{Coverage, title};
use super::text::QUOTE_BYTES;
use super::{Marked, Render, Report};
use data::{Data, GoalData, ReportData, STEPS, USUAL_STEP};

const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

pub struct Html {
    selection: Selection,
    folder: Option<PathBuf>,
    goals: Vec<GoalData>,
    /// Of the document under way.
    sentences: Vec<Marked>,
    reports: Vec<ReportData>,
    /// For viewers that run no scripts, such as the preview of a mail's attachment.
    outlines: Vec<Markup>,
    failures: Vec<Error>,
}

impl Html {
    /// `folder` is the full path of the one that the page is written to, if that is known.
    pub fn new(selection: Selection, folder: Option<PathBuf>) -> Self {
        let goals = selection.wanted().map(|column| GoalData::new(&selection, column)).collect();
        let (sentences, reports, outlines, failures) = Default::default();
        Self { selection, folder, goals, sentences, reports, outlines, failures }
    }

    fn outline(&self, report: &Report, coverage: &Coverage) -> Markup {
        let labels = self.selection.labels();
        html! {
            h2 { (report.name) }
            @for column in self.selection.wanted() {
                @if let Some(best) = coverage.best_passages(labels, column).first() {
                    @let (words, pages) = best.quote(QUOTE_BYTES);
                    h3 { (title(labels, column)) " (" (coverage.describe(labels.goal(column))) ")" }
                    p { (words) @if let Some(pages) = pages { " (" (pages) ")" } }
                }
            }
        }
    }

    fn page(&self) -> io::Result<Markup> {
        let data = serde_json::to_string(&Data { goals: &self.goals, reports: &self.reports })?;
        let subject = match &self.reports[..] {
            [only] => only.name.clone(),
            all => format!("{} reports", all.len()),
        };
        let kicker = match self.selection.labels().are_sdgs() {
            true => "Sustainable Development Goals",
            false => "Summary by topic",
        };
        Ok(html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    link rel="icon" href="data:,";
                    title { (subject) " · goalsum" }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    header {
                        div { p.kicker { (kicker) } h1 { (subject) } }
                        (control())
                    }
                    main {
                        @if !self.failures.is_empty() {
                            ul.notes aria-label="Files that could not be read" {
                                @for failure in &self.failures { li { "Not read: " (failure) } }
                            }
                        }
                        (views())
                        noscript {
                            p.notes { "With scripts allowed, this page has charts and all passages." }
                            @for outline in &self.outlines { (outline) }
                        }
                    }
                    footer {
                        "Made by goalsum " (env!("CARGO_PKG_VERSION")) ". A score, from 0 to 1, is a "
                        "model’s estimate that a sentence speaks on a subject. It does not say "
                        "that the sentence is true, or that the company does well."
                    }
                    // Without a `<`, no document's text can end the element.
                    script #data type="application/json" { (PreEscaped(data.replace('<', "\\u003c"))) }
                    script type="module" { (PreEscaped(include_str!("page.js"))) }
                }
            }
        })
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

/// The frames that the script fills.
fn views() -> Markup {
    html! {
        section #comparison .card hidden aria-labelledby="comparison-title" {
            h2 #comparison-title { "Reports side by side" }
            p.hint { "Each cell is a share of its report’s sentences, in percent. Choose one to read them." }
            div.scrolls { table #heat-map {} }
        }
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

impl Render for Html {
    fn begin(&mut self, _: &Report) {
        self.sentences.clear();
    }

    fn sentences(&mut self, _: &mut dyn Write, _: &Report, all: Vec<Marked>) -> io::Result<()> {
        self.sentences.extend(all);
        Ok(())
    }

    fn end(&mut self, _: &mut dyn Write, report: &Report) -> io::Result<()> {
        let pdf = report.file.as_deref().filter(|_| report.pages > 0);
        let link = pdf.map(|file| link::link(file, self.folder.as_deref()));
        let mut data = ReportData::new(report, link, &self.sentences, &self.goals);
        let mut coverage = Coverage::default();
        coverage.add(std::mem::take(&mut self.sentences));
        data.warnings.extend(coverage.foreign_note());
        self.reports.push(data);
        self.outlines.push(self.outline(report, &coverage));
        Ok(())
    }

    fn fail(&mut self, _: &mut dyn Write, _: &str, cause: &Error) -> io::Result<()> {
        self.failures.push(cause.clone());
        Ok(())
    }

    fn finish(&mut self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}", self.page()?.into_string())
    }
}
