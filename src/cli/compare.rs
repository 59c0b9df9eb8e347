//! `goalsum compare`: the thesis's comparison of methods, on any split corpus.

use std::path::PathBuf;
use std::str::FromStr;

use clap::Parser;
use goalsum_base::files;
use goalsum_base::{Error, Result};
use goalsum_core::labels::Goal;
use goalsum_train::compare::{Comparison, Method, Plan};
use goalsum_train::training::{Recipe, Setup, Validate};

use super::choice::choice;
use super::figures::{Layout, warn_of_absent_goals};
use super::train::recipe::{Overrides, epochs, within};
use super::{DeviceArgs, print};

const MOST_SEEDS: u64 = 100;
/// The flags of `train` that a comparison sets for each run, with the flag that it goes by.
const OWN_FLAGS: [(&str, &str); 4] = [
    ("--method", "--methods"),
    ("--one-vs-rest", "--methods"),
    ("--seed", "--seeds"),
    ("--recipe", "--recipe"),
];

/// Train, tune and test the thesis's methods; the same command resumes a stopped comparison
#[derive(clap::Args)]
pub struct Args {
    /// A split corpus, with train/, validation/ and test/; it is only read
    corpus: PathBuf,
    /// What to compare
    #[arg(long, value_delimiter = ',', value_name = "NAME,...", ignore_case = true)]
    #[arg(default_value = "lead,mmr,sentence-bert,query-bert,transformer,simple,span")]
    #[arg(value_parser = choice::<Method>())]
    methods: Vec<Method>,
    /// Report on these goals only, and train one-vs-rest encoders for no others [default: all]
    #[arg(long, value_delimiter = ',', value_name = "N,...")]
    goals: Vec<u32>,
    /// How often to train each method, with seeds from 0; or the seeds themselves, as in 3,7
    #[arg(long, default_value = "1", value_name = "COUNT|N,...")]
    seeds: Seeds,
    /// How to print the figures
    #[arg(long, default_value = "table")]
    format: Layout,
    /// Where models and predictions are kept [default: goalsum/compare in the user's cache]
    #[arg(long, env = "GOALSUM_COMPARE_OUT", value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print the time and disk that it would take, and stop
    #[arg(long, conflicts_with = "format")]
    dry_run: bool,
    /// How the learned methods are set up
    #[arg(long, default_value = "default", help_heading = "Recipe")]
    #[arg(value_parser = choice::<Setup>())]
    recipe: Setup,
    /// A folder, or a name on the Hugging Face hub [default: the recipe's]
    #[arg(long, env = "GOALSUM_ENCODER", value_name = "DIR|NAME[@REVISION]")]
    #[arg(help_heading = "Recipe")]
    encoder: Option<String>,
    /// The budget, as passes over the corpus [default: the recipe's]
    #[arg(long, value_name = "N", help_heading = "Recipe", value_parser = epochs)]
    epochs: Option<usize>,
    /// The budget, as the tokens that each encoder is trained on
    #[arg(long, value_name = "N", conflicts_with = "epochs", help_heading = "Recipe")]
    #[arg(value_parser = within(1..=usize::MAX))]
    tokens: Option<usize>,
    /// Any other recipe flags of `goalsum train`, for every learned method
    #[arg(last = true, value_name = "FLAGS")]
    flags: Vec<String>,
    #[command(flatten)]
    device: DeviceArgs,
}

// What follows `--`.
#[derive(Parser)]
#[command(no_binary_name = true, args_override_self = true, disable_help_flag = true)]
struct Trailing {
    #[command(flatten)]
    overrides: Overrides,
}

impl Args {
    fn overrides(&self) -> Result<Overrides> {
        let is_given = |name| self.flags.iter().any(|flag| flag.split('=').next() == Some(name));
        if let Some((name, instead)) = OWN_FLAGS.into_iter().find(|&(name, _)| is_given(name)) {
            let cause = format_args!("{name} cannot follow --; give {instead} before it");
            return Err(Error::usage(cause));
        }
        let trailing = Trailing::try_parse_from(&self.flags).map_err(|error| {
            let message = error.to_string();
            let cause = message.lines().next().unwrap_or_default().trim_start_matches("error: ");
            Error::usage(format_args!("{cause}; `goalsum train --help` lists the recipe's flags"))
        });
        let mut all = trailing?.overrides;
        (all.epochs, all.tokens) = (all.epochs.or(self.epochs), all.tokens.or(self.tokens));
        if [all.epochs, all.tokens, all.steps].iter().flatten().count() > 1 {
            return Err(Error::usage("give just one of --epochs, --tokens and --steps"));
        }
        // Validating each epoch would cost the methods unequally, and tuning follows anyway.
        all.validate.get_or_insert(Validate::Never);
        Ok(all)
    }

    /// The recipe as it was asked for.
    fn stated(&self) -> String {
        let budgets = [("epochs", self.epochs), ("tokens", self.tokens)].into_iter();
        let budget = budgets.filter_map(|(name, value)| Some(format!("--{name} {}", value?)));
        let setup = format!("--recipe {}", <&str>::from(self.recipe));
        Vec::from_iter([setup].into_iter().chain(budget).chain(self.flags.clone())).join(" ")
    }
}

pub fn run(args: Args) -> Result<()> {
    let overrides = args.overrides()?;
    let recipe =
        |method: &Method| Some(overrides.over(Recipe::preset(args.recipe, method.learned()?)));
    let plan = Plan {
        methods: args.methods.iter().map(|method| (*method, recipe(method))).collect(),
        stated: args.stated(),
        goals: args.goals.into_iter().map(Goal).collect(),
        seeds: args.seeds.0,
        encoder: args.encoder,
        device: args.device.options(),
        out: args.out.map_or_else(default_out, Ok)?,
    };
    let comparison = Comparison::new(&args.corpus, &plan)?;
    if args.dry_run {
        return print(comparison.estimate()?);
    }
    if args.recipe == Setup::Thesis {
        tracing::info!("this will take:\n\n{}\n", comparison.estimate()?);
    }
    let figures = comparison.run()?;
    warn_of_absent_goals(&figures.absent_goals());
    args.format.print(&figures)
}

fn default_out() -> Result<PathBuf> {
    let caches = files::caches().ok_or_else(|| Error::usage("there is no home folder; give --out"));
    Ok(caches?.join("goalsum").join("compare"))
}

#[derive(Clone, Debug, PartialEq)]
struct Seeds(Vec<u64>);

impl FromStr for Seeds {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_terminator(',').map(|number| number.trim().parse());
        match numbers.collect::<Result<Vec<u64>, _>>().as_deref() {
            Ok(seeds @ [_, ..]) if text.contains(',') => {
                let repeated = (1..seeds.len()).find(|&at| seeds[..at].contains(&seeds[at]));
                repeated.map_or(Ok(Self(seeds.into())), |at| {
                    Err(format!("{} is there twice", seeds[at]))
                })
            }
            Ok(&[count @ 1..=MOST_SEEDS]) => Ok(Self((0..count).collect())),
            _ => {
                Err(format!("give a count from 1 to {MOST_SEEDS}, or seeds with commas, as in 3,7"))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seeds_are_a_count_or_a_list() {
        for (text, seeds) in [("3", &[0, 1, 2][..]), ("7,3", &[7, 3]), ("7,", &[7])] {
            assert_eq!(text.parse(), Ok(Seeds(seeds.into())));
        }
        for text in ["0", "101", "", ",", "1,1", "a,b"] {
            assert!(text.parse::<Seeds>().is_err(), "{text:?}");
        }
    }
}
