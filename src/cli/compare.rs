//! `goalsum compare`: the thesis's comparison of methods, on any split corpus.

use std::path::PathBuf;
use std::str::FromStr;

use goalsum_base::files;
use goalsum_base::{Error, Result};
use goalsum_core::labels::Goal;
use goalsum_train::compare::{Comparison, Method, Plan};
use goalsum_train::training::Setup;

use super::figures::{Layout, warn_of_absent_goals};
use super::{DeviceArgs, print};

const MOST_SEEDS: u64 = 100;

/// Train, tune and test the thesis's methods; the same command resumes a stopped comparison
#[derive(clap::Args)]
pub struct Args {
    /// A split corpus, with train/, validation/ and test/; it is only read
    corpus: PathBuf,
    /// What to compare
    #[arg(long, value_delimiter = ',', value_name = "NAME,...", ignore_case = true)]
    #[arg(default_value = "lead,mmr,sentence-bert,query-bert,transformer,simple,span")]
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
    recipe: Setup,
    /// A folder, or a name on the Hugging Face hub [default: the recipe's]
    #[arg(long, env = "GOALSUM_ENCODER", value_name = "DIR|NAME[@REVISION]")]
    #[arg(help_heading = "Recipe")]
    encoder: Option<String>,
    /// The budget, as passes over the corpus [default: the recipe's]
    #[arg(long, value_name = "N", help_heading = "Recipe")]
    epochs: Option<String>,
    /// The budget, as the tokens that each encoder is trained on
    #[arg(long, value_name = "N", conflicts_with = "epochs", help_heading = "Recipe")]
    tokens: Option<String>,
    /// Any other recipe flags of `goalsum train`, for every learned method
    #[arg(last = true, value_name = "FLAGS")]
    flags: Vec<String>,
    #[command(flatten)]
    device: DeviceArgs,
}

pub fn run(args: Args) -> Result<()> {
    let budgets = [("epochs", args.epochs), ("tokens", args.tokens)].into_iter();
    let budget = budgets.filter_map(|(name, value)| Some([format!("--{name}"), value?]));
    let plan = Plan {
        methods: args.methods,
        goals: args.goals.into_iter().map(Goal).collect(),
        seeds: args.seeds.0,
        setup: args.recipe,
        encoder: args.encoder,
        flags: budget.flatten().chain(args.flags).collect(),
        device: args.device.options(),
        out: args.out.map_or_else(default_out, Ok)?,
    };
    let comparison = Comparison::new(&args.corpus, &plan)?;
    if args.dry_run {
        return print(comparison.estimate()?);
    }
    if plan.setup == Setup::Thesis {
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
