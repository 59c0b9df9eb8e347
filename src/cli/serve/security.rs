//! Who may call a server: its keys, its certificates and its names.

use std::path::PathBuf;

use axum::http::Uri;
use goalsum_base::Result;
use tokio::sync::watch;
use tokio_stream::StreamExt;

use super::{failed, signals};
use crate::service::{self, Credentials, Tenants, Tls};

#[derive(Clone, clap::Args)]
pub struct SecurityArgs {
    /// Speak TLS, with this PEM certificate chain
    #[arg(long, env = "GOALSUM_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// That certificate's private key
    #[arg(long, env = "GOALSUM_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Take only clients with a certificate from an authority in this PEM file
    #[arg(long, env = "GOALSUM_TLS_CLIENT_CA", value_name = "FILE", requires = "tls_cert")]
    tls_client_ca: Option<PathBuf>,
    /// Ask for a bearer key from this file, whose lines are TENANT:KEY or TENANT:KEY:STREAMS
    #[arg(long, env = "GOALSUM_KEYS_FILE", value_name = "FILE", conflicts_with = "keys")]
    keys_file: Option<PathBuf>,
    /// The same entries with commas between them; prefer the variable, which others cannot see
    #[arg(long, env = "GOALSUM_KEYS", value_name = "TENANT:KEY,...", hide_env_values = true)]
    keys: Option<String>,
    /// The names that browsers may reach a server without keys by, beside localhost and addresses
    #[arg(long, env = "GOALSUM_ALLOWED_HOSTS", value_name = "NAME,...", value_delimiter = ',')]
    #[arg(value_parser = host)]
    pub allowed_hosts: Vec<String>,
}

impl SecurityArgs {
    fn load(&self, max_streams: u32) -> Result<Credentials> {
        Ok(Credentials { tenants: self.tenants(max_streams)?, tls: self.tls()? })
    }

    /// The files' contents, now and after each SIGHUP. If any is unusable then, all stay as they were.
    pub fn watch(&self, max_streams: u32) -> Result<watch::Receiver<Credentials>> {
        let (sender, receiver) = watch::channel(self.load(max_streams)?);
        let (files, mut hangups) = (self.clone(), signals::hangups().map_err(failed)?);
        tokio::spawn(async move {
            while hangups.next().await.is_some() {
                match files.load(max_streams) {
                    Ok(mut new) => {
                        new.tenants.succeed(&sender.borrow().tenants);
                        sender.send_replace(new);
                        tracing::info!("read the keys and certificates again");
                    }
                    Err(error) => tracing::error!("keeping the old keys and certificates: {error}"),
                }
            }
        });
        Ok(receiver)
    }

    fn tenants(&self, max_streams: u32) -> Result<Tenants> {
        let parse = |entries: &str| Tenants::parse(entries, max_streams);
        match (&self.keys_file, &self.keys) {
            (Some(path), _) => {
                parse(&service::read_text(path)?).map_err(|error| error.within(path.display()))
            }
            (None, Some(entries)) => parse(entries).map_err(|error| error.within("GOALSUM_KEYS")),
            (None, None) => Ok(Tenants::open(max_streams)),
        }
    }

    fn tls(&self) -> Result<Option<Tls>> {
        let identity = self.tls_cert.as_deref().zip(self.tls_key.as_deref());
        identity.map(|identity| Tls::load(identity, self.tls_client_ca.as_deref())).transpose()
    }

    /// What is amiss for a server that other machines can reach.
    pub fn warning(&self) -> Option<&'static str> {
        let has_keys = self.keys_file.is_some() || self.keys.is_some();
        if !has_keys && self.tls_client_ca.is_none() {
            Some("anyone who reaches this address may use the server; see --keys-file")
        } else if self.tls_cert.is_none() {
            Some("keys and documents cross the network unencrypted; see --tls-cert")
        } else {
            None
        }
    }
}

/// Of a name, which may have a scheme and a port around it.
fn host(text: &str) -> Result<String, &'static str> {
    let host = text.trim().parse::<Uri>().ok().and_then(|it| it.host().map(str::to_owned));
    host.filter(|it| !it.contains('*')).ok_or("a host is a whole name, such as reports.example.org")
}
