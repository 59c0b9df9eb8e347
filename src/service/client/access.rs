//! A client's key and certificates, and the addresses that it shows them to.

use std::path::Path;

use goalsum_base::{Error, Result};
use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Identity};
use tonic::{Request, Status};

use crate::service::protocol::{read_certificates, read_private_key};

/// What a client shows a server, and whom it trusts. The default shows nothing.
#[derive(Clone, Default)]
pub struct Access {
    bearer: Bearer,
    authorities: Option<Certificate>,
    identity: Option<Identity>,
}

impl Access {
    /// `ca` replaces the system's authorities. `identity` is a certificate chain and its key.
    pub fn new(
        key: Option<&str>,
        ca: Option<&Path>,
        identity: Option<(&Path, &Path)>,
    ) -> Result<Self> {
        Ok(Self {
            bearer: key.map(Bearer::new).transpose()?.unwrap_or_default(),
            authorities: ca.map(read_authorities).transpose()?,
            identity: identity.map(read_identity).transpose()?,
        })
    }

    pub(super) fn bearer(&self) -> Bearer {
        self.bearer.clone()
    }

    /// A bare `host:port` is spoken to in TLS if there are certificates to do it with.
    pub(in crate::service) fn endpoint(&self, url: &str) -> Result<Endpoint> {
        let has_certificates = self.authorities.is_some() || self.identity.is_some();
        let unless_given = if has_certificates { "https" } else { "http" };
        let (scheme, address) = url.split_once("://").unwrap_or((unless_given, url));
        match (scheme, Endpoint::from_shared(format!("{scheme}://{address}"))) {
            ("http", Ok(_)) if has_certificates => {
                Err(Error::usage("certificates were given, and http:// has no TLS; use https://"))
            }
            ("http", Ok(endpoint)) => Ok(endpoint),
            ("https", Ok(endpoint)) => endpoint.tls_config(self.tls()).map_err(|e| unusable(&e)),
            _ => Err(Error::usage("a server is HOST:PORT, http://HOST:PORT or https://HOST:PORT")),
        }
    }

    fn tls(&self) -> ClientTlsConfig {
        let config = match self.authorities.clone() {
            Some(authorities) => ClientTlsConfig::new().ca_certificate(authorities),
            None => ClientTlsConfig::new().with_native_roots(),
        };
        self.identity.clone().into_iter().fold(config, ClientTlsConfig::identity)
    }
}

/// Adds a key, if there is one, to every call.
#[derive(Clone, Default)]
pub struct Bearer(Option<AsciiMetadataValue>);

impl Bearer {
    fn new(key: &str) -> Result<Self> {
        let header = format!("Bearer {}", key.trim()).parse::<AsciiMetadataValue>();
        let mut header = header.map_err(|_| Error::usage("a key is one line of ASCII"))?;
        header.set_sensitive(true);
        Ok(Self(Some(header)))
    }
}

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(header) = &self.0 {
            request.metadata_mut().insert("authorization", header.clone());
        }
        Ok(request)
    }
}

fn read_authorities(path: &Path) -> Result<Certificate> {
    read_certificates(path).map(Certificate::from_pem)
}

fn read_identity((chain, key): (&Path, &Path)) -> Result<Identity> {
    Ok(Identity::from_pem(read_certificates(chain)?, read_private_key(key)?))
}

/// The transport's own message is only "transport error".
fn unusable(error: &tonic::transport::Error) -> Error {
    let cause = std::error::Error::source(error).unwrap_or(error);
    Error::input(cause).within("cannot set up TLS")
}
