//! One `Classify` call, sent again to another replica whenever it is lost.

use goalsum_base::{ErrorKind, Result};

use super::Client;
use super::attempts::Attempts;
use super::failure::{Failure, Retry};
use super::replicas::Connection;
use crate::service::protocol::proto::{Classification, ClassifyRequest, ClassifyResponse};

impl Client {
    /// One result for each text, from the model that this client was told of.
    pub async fn classify(&self, request: &ClassifyRequest) -> Result<Vec<Classification>> {
        let (mut attempts, mut connection) = (Attempts::default(), None);
        loop {
            let attempt = async {
                let server = connection.insert(self.replicas.connection().await?);
                self.classify_on(server, request).await.map_err(|it| it.within(&server.url))
            };
            match attempt.await {
                Ok(results) => return Ok(results),
                Err(failure) => {
                    let Self { replicas, retries, .. } = self;
                    attempts.prepare_retry(failure, replicas, *retries, &mut connection).await?;
                }
            }
        }
    }

    async fn classify_on(
        &self,
        server: &Connection,
        request: &ClassifyRequest,
    ) -> Result<Vec<Classification>, Failure> {
        let ClassifyResponse { results, fingerprint, .. } =
            server.stub.clone().classify(request.clone()).await?.into_inner();
        let fits = |result: &Classification| result.scores.len() == self.model().labels.len();
        if fingerprint != self.model().fingerprint {
            Err(Failure::new(
                Retry::Elsewhere,
                ErrorKind::Model,
                "the server has another model now",
            ))
        } else if results.len() != request.texts.len() || !results.iter().all(fits) {
            Err(Failure::new(
                Retry::Never,
                ErrorKind::Model,
                "the scores do not match what was sent",
            ))
        } else {
            Ok(results)
        }
    }
}
