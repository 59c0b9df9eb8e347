//! The whole network's backward pass against finite differences.

use goalsum_backend::{Device, DeviceOptions, Pooling};
use goalsum_core::model::tensors::Tensors;
use goalsum_core::model::{Config, Method, Model};

use super::targets::LabelledBatch;
use super::{Recipe, Tuning, initial, network};
use crate::training::learner::Buffer;

const LABELS: usize = 17;

fn uneven_batch(random: &mut fastrand::Rng) -> LabelledBatch {
    let mut labelled = LabelledBatch::default();
    for lengths in [&[5, 2, 9][..], &[3], &[7, 4]] {
        let sentence = |&length: &usize| (0..length).map(|_| random.u32(..20)).collect::<Vec<_>>();
        labelled.batch.push_window(lengths.iter().map(sentence));
    }
    let cells = labelled.batch.sentences() * LABELS;
    labelled.targets = (0..cells).map(|_| random.f32()).collect();
    labelled.weights = (0..cells).map(|_| random.f32() / cells as f32).collect();
    labelled
}

fn check_every_parameter(tune: Tuning, pooling: Pooling, dropout: f32, parameters: usize) {
    check(Config::sized(32, 1, 2), Recipe { pooling, dropout, ..Recipe::of(tune) }, parameters);
}

fn check(mut config: Config, recipe: Recipe, parameters: usize) {
    let mut random = fastrand::Rng::with_seed(1);
    (config.vocab_size, config.max_position_embeddings) = (200, 16 + config.first_position());
    let recipe = Recipe { rank: 4, batch_tokens: 32, ..recipe };
    let model = Model::random_of(config.clone(), 0).unwrap();
    let batch = uneven_batch(&mut random);
    let device = DeviceOptions { device: Device::Cpu, threads: 1.try_into().ok(), precision: None };
    let pass = |values: Tensors| {
        let mut learner = network::open(
            &Model::new(
                model.manifest().clone().with_method(recipe.method),
                model.encoder(),
                values,
            )
            .unwrap(),
            &recipe,
            device,
        )
        .unwrap();
        learner.accumulate(&batch, Some(7)).unwrap();
        learner
    };

    let mut values = pass(initial::tensors(&config, LABELS, &recipe)).read(Buffer::Values).unwrap();
    // An adapter starts at zero, where its other half has no gradient.
    for value in values.values_mut().flat_map(|tensor| &mut tensor.values) {
        *value += 0.2 * (random.f32() - 0.5);
    }
    let gradients = pass(values.clone()).read(Buffer::Gradient).unwrap();
    assert_eq!(gradients.len(), parameters);

    for (name, gradient) in &gradients {
        // Mostly along the gradient, for a slope well above rounding; the random part finds what
        // the gradient leaves out.
        let norm = gradient.values.iter().map(|g| g * g).sum::<f32>().sqrt();
        let spread = 2.0 / (gradient.values.len() as f32).sqrt();
        let direction = gradient.values.iter().map(|g| g / norm + spread * (random.f32() - 0.5));
        let direction: Vec<_> = direction.collect();
        let loss_at = |distance: f32| {
            let mut moved = values.clone();
            let tensor = moved.get_mut(name).unwrap().values.iter_mut();
            tensor.zip(&direction).for_each(|(value, towards)| *value += distance * towards);
            pass(moved).take_loss().unwrap()
        };
        let measured = (loss_at(0.02) - loss_at(-0.02)) / 0.04;
        let claimed: f32 = gradient.values.iter().zip(&direction).map(|(g, d)| g * d).sum();
        assert!((measured / claimed - 1.0).abs() < 0.01, "{name}: {claimed}, not {measured}");
    }
}

#[test]
fn full_tuning_follows_the_loss() {
    check_every_parameter(Tuning::Full, Pooling::Mean, 0.0, 31);
}

#[test]
fn adapters_under_dropout_follow_the_loss() {
    check_every_parameter(Tuning::Adapters, Pooling::Cls, 0.2, 37);
}

#[test]
fn heads_alone_follow_the_loss() {
    check_every_parameter(Tuning::Heads, Pooling::Mean, 0.0, 2);
}

/// PyTorch cannot check this, as it draws other masks.
#[test]
fn the_transformer_on_mpnet_under_dropout_follows_the_loss() {
    let mpnet = br#"{"model_type": "mpnet", "hidden_size": 16, "num_attention_heads": 2,
        "num_hidden_layers": 2, "intermediate_size": 32}"#;
    let recipe = Recipe { method: Method::Transformer, dropout: 0.2, ..Recipe::of(Tuning::Full) };
    check(Config::parse(mpnet).unwrap(), recipe, 55);
}
