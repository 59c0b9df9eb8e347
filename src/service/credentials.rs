//! Certificates and keys, as the server and its clients read and show them.

use std::path::Path;
use std::time::Duration;

use goalsum_base::{Error, Result};
use goalsum_document::Decoder;
use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Identity, Server, ServerTlsConfig};
use tonic::{Request, Status};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(20);

/// A server's certificate, and the authorities whose clients it takes.
pub struct Tls(pub(super) ServerTlsConfig);

impl Tls {
    /// `identity` is a certificate chain and its key. With `client_ca`, TLS is mutual.
    pub fn load(identity: (&Path, &Path), client_ca: Option<&Path>) -> Result<Self> {
        let mut config =
            ServerTlsConfig::new().identity(read_identity(identity)?).timeout(HANDSHAKE_TIMEOUT);
        if let Some(path) = client_ca {
            config = config.client_ca_root(read_authorities(path)?);
        }
        let files = [identity.0, identity.1].into_iter().chain(client_ca);
        let files: Vec<_> = files.map(|path| path.display().to_string()).collect();
        match Server::builder().tls_config(config.clone()) {
            Ok(_) => Ok(Self(config)),
            Err(error) => Err(unusable(&error).within(files.join(", "))),
        }
    }
}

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
    pub(super) fn endpoint(&self, url: &str) -> Result<Endpoint> {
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

/// A small text file, however an editor saved it.
pub fn read_text(path: &Path) -> Result<String> {
    let (bytes, mut decoder) = (std::fs::read(path).map_err(Error::io(path))?, Decoder::default());
    let text = decoder.push(&bytes).and_then(|text| Ok(text + &decoder.finish()?));
    text.map_err(|error| error.within(path.display()))
}

fn read_authorities(path: &Path) -> Result<Certificate> {
    read_pem(path, "CERTIFICATE").map(Certificate::from_pem)
}

fn read_identity((chain, key): (&Path, &Path)) -> Result<Identity> {
    Ok(Identity::from_pem(read_pem(chain, "CERTIFICATE")?, read_pem(key, "PRIVATE KEY")?))
}

fn read_pem(path: &Path, kind: &str) -> Result<Vec<u8>> {
    let bytes = std::fs::read(path).map_err(Error::io(path))?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let is_locked = text.contains("ENCRYPTED PRIVATE KEY") || text.contains("4,ENCRYPTED");
    let cause = if !text.contains(&format!("{kind}-----")) {
        format!("there is no {} in PEM form here", kind.to_lowercase())
    } else if is_locked {
        "this key has a passphrase; remove it with openssl pkey".into()
    } else {
        return Ok(text.into_owned().into_bytes());
    };
    Err(Error::input(cause).within(path.display()))
}

/// The transport's own message is only "transport error".
fn unusable(error: &tonic::transport::Error) -> Error {
    let cause = std::error::Error::source(error).unwrap_or(error);
    Error::input(cause).within("cannot set up TLS")
}
