//! Runs of LEAD and MMR, which are tuned and never trained.

use rayon::prelude::*;

use super::Split;
use super::clock::time;
use super::outcome::{Cost, Outcome, Prediction, Setting};
use crate::baselines::lead;
use crate::baselines::mmr::{Indexed, Parameters};

pub fn lead(split: &Split) -> Outcome {
    let Split { validation, test, .. } = split;
    let tuned = time(|| each_label(split, |column| lead::search(validation, column)));
    let tested = time(|| each_label(split, |column| lead::select(test, tuned.0[column])));
    outcome(split, tuned, tested, |length| Setting { length: Some(length), ..Setting::default() })
}

pub fn mmr(split: &Split) -> Outcome {
    let tuned = time(|| {
        let validation = Indexed::new(&split.validation);
        each_label(split, |column| validation.search(column))
    });
    let tested = time(|| {
        let test = Indexed::new(&split.test);
        each_label(split, |column| test.select(column, tuned.0[column]))
    });
    outcome(split, tuned, tested, |Parameters { lambda, length }| Setting {
        lambda: Some(lambda),
        length: Some(length),
        ..Setting::default()
    })
}

fn each_label<T: Send>(split: &Split, work: impl Fn(usize) -> T + Send + Sync) -> Vec<T> {
    (0..split.test.labels.count()).into_par_iter().map(work).collect()
}

fn outcome<P>(
    split: &Split,
    (parameters, tune_seconds): (Vec<P>, f64),
    (selections, test_seconds): (Vec<Vec<bool>>, f64),
    setting: impl Fn(P) -> Setting,
) -> Outcome {
    let columns = split.test.labels.names().iter().zip(parameters).zip(selections);
    let predictions = columns.map(|((label, parameters), selected)| Prediction {
        label: label.clone(),
        setting: setting(parameters),
        selected,
    });
    let cost = Cost { tune_seconds, test_seconds, ..Cost::default() };
    Outcome { cost, predictions: predictions.collect() }
}
