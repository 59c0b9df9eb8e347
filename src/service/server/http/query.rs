//! Options in a query string, for bodies that have no place for them.

use std::str::FromStr;

use axum::http::Uri;
use goalsum_base::{Error, Result};

use super::super::method::Method;
use super::super::proto::Options;

#[derive(Default)]
pub struct Query {
    pub options: Options,
    pub file_name: String,
    /// Of the page's downloads.
    pub format: String,
}

/// A method's parameters. A resume point is a message, and so goes in the body.
pub fn parameters(method: Method) -> impl Iterator<Item = &'static str> {
    let own = match method {
        Method::Summarize => Some("file_name"),
        Method::Render => Some("format"),
        _ => None,
    };
    method.options().iter().copied().filter(|&name| name != "resume").chain(own)
}

impl Query {
    pub fn parse(method: Method, uri: &Uri) -> Result<Self> {
        let mut query = Self::default();
        for (name, value) in form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()) {
            let Some(name) = parameters(method).find(|&known| known == name) else {
                let known = Vec::from_iter(parameters(method)).join(", ");
                let known = if known.is_empty() { "none" } else { &known };
                return Err(Error::usage(format_args!("an unknown parameter; there are {known}")));
            };
            query.set(name, &value).map_err(|error| error.within(name))?;
        }
        Ok(query)
    }

    fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let options = &mut self.options;
        let items = value.split(',').filter(|item| !item.trim().is_empty());
        match name {
            "goals" => {
                for goal in items {
                    options.goals.push(number(goal)?);
                }
            }
            "thresholds" => {
                for item in items {
                    let malformed = || Error::usage("these are written as in 6:0.5,13:0.3");
                    let (goal, threshold) = item.split_once(':').ok_or_else(malformed)?;
                    let threshold = threshold.trim().parse().map_err(|_| malformed())?;
                    options.thresholds.insert(number(goal)?, threshold);
                }
            }
            "queries" => options.queries.push(value.into()),
            "model" => options.model = value.into(),
            "language" => options.language = value.into(),
            "pages" => options.pages = value.into(),
            "top" => options.top = Some(number(value)?),
            "pause_ms" => options.pause_ms = Some(number(value)?),
            "targets" => options.targets = flag(value)?,
            "provisional" => options.provisional = flag(value)?,
            "all_sentences" => options.all_sentences = flag(value)?,
            "file_name" => self.file_name = value.into(),
            "format" => self.format = value.into(),
            _ => unreachable!("{name} is a parameter"),
        }
        Ok(())
    }
}

fn number(text: &str) -> Result<u32> {
    u32::from_str(text.trim()).map_err(|_| Error::usage("this takes a whole number, from 0"))
}

fn flag(text: &str) -> Result<bool> {
    match &*text.to_ascii_lowercase() {
        "" | "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => Err(Error::usage("this is true or false")),
    }
}
