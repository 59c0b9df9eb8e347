//! The reader with its lessons, as a task for the training loop.

use std::ops::Range;
use std::path::Path;

use goalsum_backend::DeviceOptions;
use goalsum_base::files::hex;
use goalsum_base::{Error, Result};
use goalsum_core::meeting::{Lesson, Meeting, lessons};
use goalsum_core::model::bart::Tokenizer;
use goalsum_core::model::reader::Reader;
use goalsum_core::model::tensors::{Storage, Tensors};
use goalsum_core::model::{Weights, names};
use serde::Serialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::classifier::adapter;
use super::classifier::network::{self, Tuned};
use super::classifier::targets::LabelledBatch;
use super::learner::{Buffer, Learner};
use super::optimization::{Optimization, Rates, Schedule, Warmup};
use super::plan::{Budget, Plan};
use super::task::{Snapshot, Task};
use super::{Control, record, run, shuffled, stream};

const BATCH_WINDOWS: usize = 4;
const STEP_WINDOWS: usize = 2 * BATCH_WINDOWS;

#[derive(Clone, Copy, Serialize)]
pub struct Recipe {
    pub rank: usize,
    pub epochs: usize,
    pub rate: f32,
    pub seed: u64,
    pub save_as: Storage,
}

/// Trains, or goes on training, and leaves the reader in `control.out`.
pub fn train(
    mut recipe: Recipe,
    mut reader: Reader,
    (meetings, tokenizer): (&[Meeting], &Tokenizer),
    control: &Control,
) -> Result<()> {
    let mut all = Vec::new();
    for (nth, meeting) in meetings.iter().enumerate() {
        let own = lessons(meeting, tokenizer);
        all.extend(own.map_err(|error| error.within(format_args!("meeting {}", nth + 1)))?);
    }
    if all.iter().all(|it| it.rows[0] == 0) || all.iter().all(|it| it.rows[0] > 0) {
        return Err(Error::input("a reader needs queries with answer_words, and unanswered ones"));
    }
    let earlier = reader.tuned.iter().find(|(name, _)| name.ends_with(".lora_A"));
    recipe.rank = earlier.map_or(recipe.rank, |(_, down)| down.shape[0]);
    let mut digest = Sha256::new();
    record::hash_tensors(&reader.tuned, &mut digest);
    all.iter().for_each(|it| digest.update(json!([it.window.ids, it.rows]).to_string()));
    reader.manifest.training = json!({
        "recipe": record::as_typed(&recipe),
        "from": reader.manifest.training,
        "windows": all.len(),
        "digest": hex(&digest.finalize()[..8]),
    });
    let tokens = |step: &[usize]| step.iter().map(|&at| all[at].window.ids.len()).sum();
    let epoch =
        |nth| shuffled(recipe.seed, nth, all.len()).chunks(STEP_WINDOWS).map(tokens).collect();
    let (plan, weights) =
        (Plan::new(Budget::Epochs(recipe.epochs), epoch)?, reader.weights(tokenizer)?);
    run::train(&Job { recipe, reader, weights, lessons: all, plan }, control).map(drop)
}

struct Job {
    recipe: Recipe,
    /// The reader to start from, under the manifest to save.
    reader: Reader,
    weights: Weights,
    lessons: Vec<Lesson>,
    plan: Plan,
}

impl Job {
    fn batch(&self, lessons: &[usize]) -> LabelledBatch {
        let mut out = LabelledBatch::default();
        for Lesson { window, rows } in lessons.iter().map(|&at| &self.lessons[at]) {
            window.push_to(&mut out.batch);
            let targets = |row| rows.map(|due| f32::from(due == row));
            out.targets.extend((0..window.ids.len()).flat_map(targets));
        }
        out.weights = vec![1.0 / (2 * STEP_WINDOWS) as f32; out.targets.len()];
        out
    }
}

impl Task for Job {
    type Batch = LabelledBatch;
    type Model = Reader;

    const MANIFEST: &str = Reader::FILE;

    fn manifest(&self) -> Value {
        record::as_typed(&self.reader.manifest)
    }

    fn optimization(&self) -> Optimization {
        let Recipe { rate, seed, .. } = self.recipe;
        Optimization {
            rates: Rates { body: rate, head: rate, transformer: rate },
            schedule: Schedule::Linear,
            warmup: Warmup::Share(0.06),
            epsilon: Optimization::EPSILON,
            clip: 1.0,
            weight_decay: 0.01,
            dropout: 0.0,
            seed,
        }
    }

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn traced_settings(&self) -> Value {
        json!({})
    }

    /// Only the upper half of the layers get adapters, which halves the backward pass.
    fn initial(&self) -> Result<Tensors> {
        let (config, mut random) = (&self.weights.config, stream(self.recipe.seed, u64::MAX / 2));
        let layers = config.num_hidden_layers;
        let linears = (layers / 2..layers).flat_map(|layer| names::linears(config, layer));
        let adapters =
            linears.flat_map(|(name, shape)| adapter(&name, shape, self.recipe.rank, &mut random));
        Ok(adapters.chain(self.reader.tuned.clone()).collect())
    }

    fn learner(&self, values: Tensors, device: DeviceOptions) -> Result<Learner<LabelledBatch>> {
        let weights = self.weights.with(values);
        let tuned = Tuned {
            plan: Reader::plan(&weights),
            tokens: BATCH_WINDOWS * Reader::WINDOW_ROOM,
            trains: &|name| weights.tuned().contains_key(name),
            is_thawed: true,
        };
        network::open_on(Reader::open_for_training(&weights, device)?, &tuned, self.optimization())
    }

    fn steps(
        &self,
        epoch: usize,
        steps: Range<usize>,
    ) -> impl Iterator<Item = Result<Vec<LabelledBatch>>> {
        let order = shuffled(self.recipe.seed, epoch, self.lessons.len());
        steps.map(move |step| {
            let own = &order[step * STEP_WINDOWS..order.len().min((step + 1) * STEP_WINDOWS)];
            Ok(own.chunks(BATCH_WINDOWS).map(|lessons| self.batch(lessons)).collect())
        })
    }

    fn validates_each_epoch(&self) -> bool {
        false
    }

    fn snapshot(
        &self,
        learner: &mut Learner<LabelledBatch>,
        step: usize,
        _: DeviceOptions,
    ) -> Result<Snapshot<Reader>> {
        let mut model =
            Reader { manifest: self.reader.manifest.clone(), tuned: learner.read(Buffer::Values)? };
        model.manifest.training["steps"] = step.into();
        Ok(Snapshot { model, validation: None, is_at_chance: false })
    }

    fn is_no_worse(loss: f64, best: f64) -> bool {
        loss <= best
    }

    fn save(&self, model: &Reader, out: &Path) -> Result<()> {
        model.save(out, self.recipe.save_as)
    }
}
