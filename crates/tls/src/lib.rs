//! TLS for the server's ports, and the HTTP client that reaches servers and forges.
//!
//! An error is one line for the user, which names the file at fault.

mod client;
mod proxy;
mod trust;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

pub use client::{client, is_bad_certificate, is_unknown_authority};
pub use proxy::{is_loopback, proxy_for};

/// A PEM file, as it was when it was read.
#[derive(PartialEq, Eq)]
pub struct PemFile {
    pub path: PathBuf,
    content: Vec<u8>,
}

impl PemFile {
    pub fn read(path: &Path) -> Result<Self, String> {
        let bytes =
            std::fs::read(path).map_err(|cause| format!("cannot read {}: {cause}", path.display()))?;
        Ok(Self {
            path: path.to_owned(),
            content: bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&bytes).to_vec(),
        })
    }

    fn certificates(&self) -> Result<Vec<CertificateDer<'static>>, String> {
        let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&self.content).collect();
        all.ok()
            .filter(|all| !all.is_empty())
            .ok_or_else(|| format!("{} holds no PEM certificate", self.path.display()))
    }
}

/// Offers HTTP/2 and HTTP/1.1. The chain starts with the server's own certificate.
pub fn server(chain: &PemFile, key: &PemFile) -> Result<ServerConfig, String> {
    let (chain_path, key_path, certificates) =
        (chain.path.display(), key.path.display(), chain.certificates()?);
    let key = PrivateKeyDer::from_pem_slice(&key.content)
        .map_err(|_| format!("{key_path} holds no unencrypted PEM private key"))?;
    let mut config = ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(certificates, key))
        .map_err(|cause| format!("cannot use {chain_path} with the key in {key_path}: {cause}"))?;
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(config)
}

#[allow(deprecated, reason = "ring is the provider that builds without cmake")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}
