//! A format for programs, on a terminal: a document's escape codes must not reach it.

use std::io::{self, Write};

use goalsum_base::{Error, printable};
use goalsum_core::ranking::RankedReport;

use super::{Marked, Render, Report};

pub struct Printable(pub Box<dyn Render>);

fn show(out: &mut dyn Write, write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> io::Result<()> {
    let mut bytes = Vec::new();
    write(&mut bytes)?;
    String::from_utf8_lossy(&bytes)
        .lines()
        .try_for_each(|line| writeln!(out, "{}", printable(line)))
}

impl Render for Printable {
    fn begin(&mut self, report: &Report) {
        self.0.begin(report);
    }

    fn sentences(
        &mut self,
        out: &mut dyn Write,
        report: &Report,
        all: Vec<Marked>,
    ) -> io::Result<()> {
        show(out, |out| self.0.sentences(out, report, all))
    }

    fn end(
        &mut self,
        out: &mut dyn Write,
        report: &Report,
        ranked: RankedReport,
    ) -> io::Result<()> {
        show(out, |out| self.0.end(out, report, ranked))
    }

    fn fail(&mut self, out: &mut dyn Write, name: &str, cause: &Error) -> io::Result<()> {
        show(out, |out| self.0.fail(out, name, cause))
    }

    fn finish(&mut self, out: &mut dyn Write) -> io::Result<()> {
        show(out, |out| self.0.finish(out))
    }
}
