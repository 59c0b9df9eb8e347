//! Corpora, training, evaluation, and the comparison of the thesis's methods.

pub mod baselines;
pub mod compare;
pub mod corpus;
pub mod eval;
pub mod metrics;
pub mod training;
