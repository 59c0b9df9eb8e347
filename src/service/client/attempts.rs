//! When a call is tried again, where, and after how long.

use std::mem::replace;
use std::sync::Arc;
use std::time::Duration;

use goalsum_base::Result;

use super::failure::{Failure, MOST_UNSENT, Retry};
use super::replicas::{Connection, Replicas};

const FIRST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// What has happened since the last result.
#[derive(Default)]
pub struct Attempts {
    /// Whether that came from the present attempt.
    has_progressed: bool,
    failures: usize,
    /// The latest failures in a row that their servers would repeat.
    refusals: usize,
    /// The latest attempts that were never sent.
    unsent: u32,
}

impl Attempts {
    pub fn after_a_result() -> Self {
        Self { has_progressed: true, ..Self::default() }
    }

    /// Moves on to the next server, after a wait if each has been tried, or gives the failure back.
    pub async fn prepare_retry(
        &mut self,
        Failure { error, retry }: Failure,
        replicas: &Replicas,
        retries: u32,
        connection: &mut Option<Arc<Connection>>,
    ) -> Result<()> {
        let Self { has_progressed, failures, refusals, unsent } = self;
        *unsent = if retry == Retry::AtOnce { *unsent + 1 } else { 0 };
        if (1..=MOST_UNSENT).contains(unsent) {
            return Ok(());
        }
        // A stream that gave results was not refused, whatever ended it.
        let is_refusal = !replace(has_progressed, false) && retry == Retry::Elsewhere;
        *refusals = if is_refusal { *refusals + 1 } else { 0 };
        *failures += 1;
        let servers = replicas.count();
        let rounds = (*failures / servers) as u32;
        if retry == Retry::Never || *refusals == servers || rounds > retries {
            return Err(error);
        }
        tracing::warn!("{error}; trying again");
        if let Some(connection) = connection.take() {
            replicas.leave(&connection).await;
        }
        if failures.is_multiple_of(servers) {
            let wait = FIRST_WAIT.saturating_mul(2u32.saturating_pow(rounds - 1)).min(LONGEST_WAIT);
            tokio::time::sleep(wait.mul_f32(0.5 + fastrand::f32() / 2.0)).await;
        }
        Ok(())
    }
}
