//! The formats that hold all documents in one piece, and so are written at the end.

use std::io::{self, Write};
use std::path::PathBuf;

use goalsum_base::Error;
use goalsum_core::ranking::{Failure, RankedReport, Reports};

use super::{Render, Report, html, workbook};

pub enum Form {
    Json,
    Workbook,
    /// With the full path of the folder that it is written to, if that is known.
    Page(Option<PathBuf>),
}

pub struct Whole {
    form: Form,
    reports: Reports,
    /// For each document, its full path if it is a PDF.
    pdfs: Vec<Option<PathBuf>>,
}

impl Whole {
    pub fn new(form: Form) -> Self {
        Self { form, reports: Reports::default(), pdfs: Vec::new() }
    }
}

impl Render for Whole {
    fn end(&mut self, _: &mut dyn Write, report: &Report, ranked: RankedReport) -> io::Result<()> {
        self.pdfs.push(report.file.clone().filter(|_| report.is_pdf));
        self.reports.documents.push(ranked);
        Ok(())
    }

    fn fail(&mut self, _: &mut dyn Write, name: &str, cause: &Error) -> io::Result<()> {
        self.reports.failures.push(Failure { document: name.into(), error: cause.to_string() });
        Ok(())
    }

    fn finish(&mut self, out: &mut dyn Write) -> io::Result<()> {
        match &self.form {
            Form::Json => writeln!(out, "{}", serde_json::to_string_pretty(&self.reports)?),
            Form::Workbook => out.write_all(&workbook(&self.reports).map_err(io::Error::other)?),
            Form::Page(folder) => {
                let link =
                    |pdf: &Option<PathBuf>| Some(html::link(pdf.as_ref()?, folder.as_deref()));
                let links: Vec<_> = self.pdfs.iter().map(link).collect();
                writeln!(out, "{}", html::page_with_links(&self.reports, &links))
            }
        }
    }
}
