//! Who may call: each key names a tenant, and each tenant has its own permits.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use goalsum_base::{Error, Result};
use goalsum_core::engine::TenantId;
use sha2::{Digest, Sha256};
use subtle::{ConditionallySelectable, ConstantTimeEq};
use tokio::sync::Semaphore;
use tonic::Status;

use super::limits::{MAX_ANSWERS, MOST_STREAMS, readers};
use super::permits::Permits;

/// A tenant's open calls beyond two for each of its streams.
const SPARE_CALLS: u32 = 16;
const MAX_NAME_BYTES: usize = 64;

pub struct Tenants {
    all: Vec<Arc<Tenant>>,
    /// Each key's SHA-256, and its tenant's index in `all`. With none, anyone may call.
    keys: Vec<([u8; 32], u32)>,
}

pub struct Tenant {
    pub id: TenantId,
    pub name: String,
    pub streams: Permits,
    pub open_calls: Permits,
    /// The same part of the server's `Answer` calls as it has of the streams.
    pub answers: Permits,
    /// Its files that may be read or stand in line for that, so that another's is soon at the front.
    pub readers: Arc<Semaphore>,
}

impl Tenant {
    fn new(name: String, streams: u32, max_streams: u32) -> Arc<Self> {
        static IDS: AtomicUsize = AtomicUsize::new(0);
        let streams = streams.clamp(1, max_streams);
        Arc::new(Self {
            id: TenantId(IDS.fetch_add(1, Ordering::Relaxed)),
            name,
            streams: Permits::new(streams),
            open_calls: Permits::new(2 * streams + SPARE_CALLS),
            answers: Permits::new((MAX_ANSWERS * streams / max_streams).max(1)),
            readers: Arc::new(Semaphore::new(readers())),
        })
    }

    /// This tenant under the limits of `new`. Its calls under way still count.
    fn with_limits_of(&self, new: &Self) -> Arc<Self> {
        Arc::new(Self {
            id: self.id,
            name: self.name.clone(),
            streams: self.streams.with_limit(new.streams.limit()),
            open_calls: self.open_calls.with_limit(new.open_calls.limit()),
            answers: self.answers.with_limit(new.answers.limit()),
            readers: self.readers.clone(),
        })
    }
}

impl Tenants {
    /// No keys, and one tenant for everyone.
    pub fn open(max_streams: u32) -> Self {
        let everyone = Tenant::new("default".into(), max_streams, max_streams);
        Self { all: vec![everyone], keys: Vec::new() }
    }

    /// Reads entries of `TENANT:KEY[:STREAMS]`. A tenant without a limit gets an equal part of
    /// `max_streams`, so that the others cannot keep it out. No error quotes an entry.
    pub fn parse(text: &str, max_streams: u32) -> Result<Self> {
        let mut roll = Roll::default();
        for (number, line) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
            let is_comment = |(at, _): &(usize, &str)| {
                line[..*at].chars().next_back().is_none_or(char::is_whitespace)
            };
            let end = line.match_indices('#').find(is_comment).map_or(line.len(), |(at, _)| at);
            for entry in line[..end].split(',').filter(|entry| !entry.trim().is_empty()) {
                roll.add(entry).map_err(|cause| Error::input(format!("line {number}: {cause}")))?;
            }
        }
        if roll.keys.is_empty() {
            return Err(Error::input("there are no keys here, so no one could call"));
        }
        let part = max_streams / roll.tenants.len() as u32;
        let tenant = |(name, limit): (String, Option<u32>)| {
            Tenant::new(name, limit.unwrap_or(part), max_streams)
        };
        Ok(Self { all: roll.tenants.into_iter().map(tenant).collect(), keys: roll.keys })
    }

    /// Takes over from an earlier list, whose tenants are the same as those of their name here.
    pub fn succeed(&mut self, earlier: &Self) {
        for tenant in &mut self.all {
            if let Some(same) = earlier.all.iter().find(|it| it.name == tenant.name) {
                *tenant = same.with_limits_of(tenant);
            }
        }
    }

    /// Whether anyone may call.
    pub fn is_open(&self) -> bool {
        self.keys.is_empty()
    }

    pub fn all(&self) -> &[Arc<Tenant>] {
        &self.all
    }

    /// The tenant that an `authorization` header names.
    pub fn identify(&self, header: Option<&[u8]>) -> Result<&Arc<Tenant>, Status> {
        if self.is_open() {
            return Ok(&self.all[0]);
        }
        let key = match header.and_then(|header| header.split_at_checked("bearer ".len())) {
            Some((scheme, key)) if scheme.eq_ignore_ascii_case(b"bearer ") => key.trim_ascii(),
            _ => return Err(Status::unauthenticated("send a key, as authorization: Bearer KEY")),
        };
        // Digests are all of one length, and every one is compared, so the time tells nothing.
        let (digest, mut found) = (Sha256::digest(key), u32::MAX);
        for (known, tenant) in &self.keys {
            found.conditional_assign(tenant, known[..].ct_eq(&digest[..]));
        }
        self.all.get(found as usize).ok_or_else(|| Status::unauthenticated("the key is not known"))
    }
}

/// The entries read so far.
#[derive(Default)]
struct Roll {
    tenants: Vec<(String, Option<u32>)>,
    keys: Vec<([u8; 32], u32)>,
}

impl Roll {
    fn add(&mut self, entry: &str) -> Result<(), String> {
        let (name, key, limit) = match entry.split(':').map(str::trim).collect::<Vec<_>>()[..] {
            [name, key] => (name, key, None),
            [name, key, limit] => (name, key, Some(stream_limit(limit)?)),
            _ => return Err("an entry is TENANT:KEY or TENANT:KEY:STREAMS".into()),
        };
        // Names go into metrics and logs as they are.
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        if !(1..=MAX_NAME_BYTES).contains(&name.len()) || !name.bytes().all(is_plain) {
            return Err(format!("a tenant is 1 to {MAX_NAME_BYTES} ASCII letters, digits or -_."));
        }
        if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err("a key is ASCII letters, digits and marks, with no spaces".into());
        }
        let digest = Sha256::digest(key).into();
        if self.keys.iter().any(|(known, _)| *known == digest) {
            return Err("this key was given before".into());
        }
        let at = self.tenants.iter().position(|(known, _)| known == name).unwrap_or_else(|| {
            self.tenants.push((name.into(), None));
            self.tenants.len() - 1
        });
        if limit.is_some_and(|limit| *self.tenants[at].1.get_or_insert(limit) != limit) {
            return Err("this tenant was given another limit before".into());
        }
        self.keys.push((digest, at as u32));
        Ok(())
    }
}

fn stream_limit(text: &str) -> Result<u32, String> {
    let limit = text.parse().ok().filter(|limit| (1..=MOST_STREAMS).contains(limit));
    limit.ok_or_else(|| format!("after the second colon come the streams, 1 to {MOST_STREAMS}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_name_tenants_and_their_limits() {
        let text = "# keys\r\n\r\n a : k#1 # old\r\nb:k2==:7,a:k3,\rc:k4:900\n";
        let tenants = Tenants::parse(text, 100).unwrap();
        let named = |header: &str| {
            let tenant = tenants.identify(Some(header.as_bytes())).ok()?;
            Some((tenant.name.as_str(), tenant.streams.limit()))
        };
        let known = ["Bearer k#1", "bearer  k3", "Bearer k2==", "BEARER k4"].map(named);
        assert_eq!(known, [("a", 33), ("a", 33), ("b", 7), ("c", 100)].map(Some));
        assert_eq!(["Bearer k", "Bearer k33", "Bearer ", "Basic k3", "k3"].map(named), [None; 5]);
        assert!(tenants.all().iter().map(|tenant| tenant.answers.limit()).eq([10, 2, 32]));
    }

    #[test]
    fn a_wrong_entry_is_located_and_never_quoted() {
        for (text, cause) in [
            ("# only this\n", "no keys"),
            ("a:1\n\nsecret", "line 3: an entry is"),
            ("a=secret", "an entry is"),
            ("a\"}:secret", "a tenant is"),
            ("a:", "a key is"),
            ("a:my secret", "a key is"),
            ("a:my:secret", "the streams"),
            ("a:secret:0", "the streams"),
            ("a:secret\nb:secret", "line 2: this key was given before"),
            ("a:1:2,a:secret:3", "another limit"),
        ] {
            let error = Tenants::parse(text, 8).err().expect(text).to_string();
            assert!(error.contains(cause) && !error.contains("secret"), "{error}");
        }
    }
}
