//! The commands that build and read labelled corpora, through the real binary.

#[path = "../common/mod.rs"]
mod common;
mod compare;
mod dataset;
mod evaluate;
