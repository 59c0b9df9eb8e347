//! `Classify`, by both doors.

use serde_json::json;
use tonic::{Code, Status};

use crate::common::{Sandbox, sentences};
use crate::proto::{Classification, ClassifyRequest, ClassifyResponse, Options};
use crate::server::{Server, assert_refused, text};

pub async fn classify(
    server: &Server,
    texts: &[String],
    options: Options,
) -> Result<Vec<Classification>, Status> {
    let request = ClassifyRequest { texts: texts.into(), options: Some(options) };
    Ok(server.client().classify(request).await?.into_inner().results)
}

#[tokio::test]
async fn a_text_scores_as_it_does_alone_in_any_order_and_by_either_door() {
    let server = Server::start(&Sandbox::new(), "").await;
    let texts: Vec<_> =
        (0..60).map(|nth| sentences([1, 1, 0, 3, 20][nth % 5], nth as u64).join(" ")).collect();
    let results = classify(&server, &texts, Options::default()).await.unwrap();
    assert!(results.iter().map(|result| result.index).eq(0..60));
    assert!(results.iter().any(|result| !result.goals.is_empty()));
    for (result, alone) in results.iter().zip(&texts).take(10) {
        let alone = server.score([text(alone)]).await.unwrap();
        let greatest = |column| alone.iter().map(|it| it.scores[column]).fold(0.0, f32::max);
        assert_eq!(result.scores, Vec::from_iter((0..17).map(greatest)));
    }

    let mut order = Vec::from_iter(0..texts.len());
    fastrand::Rng::with_seed(1).shuffle(&mut order);
    let shuffled: Vec<_> = order.iter().map(|&at| &texts[at]).collect();
    let reply: ClassifyResponse = server.post("/v1/classify", json!({"texts": shuffled})).json();
    assert_eq!(reply.results.len(), texts.len());
    for (result, at) in reply.results.into_iter().zip(order) {
        assert_eq!(Classification { index: at as u64, ..result }, results[at]);
    }
}

#[tokio::test]
async fn options_apply_or_are_refused() {
    let (server, texts) = (Server::start(&Sandbox::new(), "").await, sentences(3, 1));
    let options = Options { goals: vec![4], thresholds: [(4, 0.0)].into(), ..Options::default() };
    let results = classify(&server, &texts, options).await.unwrap();
    assert!(results.len() == 3 && results.iter().all(|result| result.goals == [4]));
    assert_eq!(classify(&server, &[], Options::default()).await.unwrap(), []);

    for (options, cause) in [
        (Options { top: Some(1), ..Options::default() }, "top is no option of Classify"),
        (Options { targets: true, ..Options::default() }, "not trained to give targets"),
        (Options { language: "xx".into(), ..Options::default() }, "not a code"),
    ] {
        assert_refused(classify(&server, &texts, options).await, Code::InvalidArgument, cause);
    }
    let too_many = classify(&server, &vec![String::new(); 10_001], Options::default()).await;
    assert_refused(too_many, Code::OutOfRange, "max_texts");
}
