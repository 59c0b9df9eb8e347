//! A server's certificate, and the authorities whose clients it takes.

use std::path::Path;
use std::sync::Arc;

use goalsum_base::{Error, Result};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{RootCertStore, ServerConfig, crypto};

use crate::service::protocol::{read_certificates, read_private_key};

#[derive(Clone)]
pub struct Tls(pub(super) TlsAcceptor);

impl Tls {
    /// Takes a certificate chain and its key. With `client_ca`, TLS is mutual.
    pub fn load((chain, key): (&Path, &Path), client_ca: Option<&Path>) -> Result<Self> {
        let (chain_pem, key_pem) = (read_certificates(chain)?, read_private_key(key)?);
        let authorities = client_ca.map(read_certificates).transpose()?;
        let config = config(&chain_pem, &key_pem, authorities.as_deref()).map_err(|cause| {
            let files = [chain, key].into_iter().chain(client_ca);
            let files: Vec<_> = files.map(|path| path.display().to_string()).collect();
            Error::input(cause).within("cannot set up TLS").within(files.join(", "))
        })?;
        Ok(Self(Arc::new(config).into()))
    }
}

fn config(
    chain: &[u8],
    key: &[u8],
    authorities: Option<&[u8]>,
) -> Result<ServerConfig, Box<dyn std::error::Error>> {
    let certificates = |pem| CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>();
    #[expect(deprecated, reason = "it is what tonic gives the client, so TLS is built once")]
    let provider = Arc::new(crypto::ring::default_provider());
    let clients = match authorities {
        None => WebPkiClientVerifier::no_client_auth(),
        Some(authorities) => {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(certificates(authorities)?);
            WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build()?
        }
    };
    let mut config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(clients)
        .with_single_cert(certificates(chain)?, PrivateKeyDer::from_pem_slice(key)?)?;
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    Ok(config)
}
