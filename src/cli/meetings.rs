//! `--meetings`, which turns `train`, `tune` and `evaluate` from reports to meetings.
//! The two jobs share few flags and fewer defaults, so each has a set of its own.

use std::ffi::OsString;

use clap::{ArgMatches, Args, Command, FromArgMatches};

const NAME: &str = "meeting-answers";

/// To clap the flag is a subcommand, which must follow its command at once.
pub fn flag_first(mut words: Vec<OsString>) -> Vec<OsString> {
    let command =
        words.iter().position(|word| ["train", "tune", "evaluate"].iter().any(|it| word == it));
    let flag = words.iter().take_while(|word| *word != "--").position(|word| word == "--meetings");
    if let Some((command, flag)) = command.zip(flag).filter(|(command, flag)| command < flag) {
        words[command + 1..=flag].rotate_right(1);
    }
    words
}

pub enum Either<R, M> {
    Reports(R),
    Meetings(M),
}

impl<R: Args, M: Args> Args for Either<R, M> {
    fn augment_args(command: Command) -> Command {
        R::augment_args(command)
            .subcommand(M::augment_args(Command::new(NAME).long_flag("meetings")))
            .subcommand_negates_reqs(true)
            .args_conflicts_with_subcommands(true)
            .disable_help_subcommand(true)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<R: Args, M: Args> FromArgMatches for Either<R, M> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        match matches.subcommand_matches(NAME) {
            Some(matches) => M::from_arg_matches(matches).map(Self::Meetings),
            None => R::from_arg_matches(matches).map(Self::Reports),
        }
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}
