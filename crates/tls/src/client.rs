//! An HTTP client that reaches a host as curl and git would: by the same proxy, with the same trust.
//!
//! ureq's own TLS takes no verifier, so the handshake is made here.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use rustls::pki_types::ServerName;
use rustls::{CertificateError, ClientConfig, ClientConnection, StreamOwned};
use ureq::config::ConfigBuilder;
use ureq::http::Uri;
use ureq::typestate::AgentScope;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{
    Buffers, ConnectProxyConnector, ConnectionDetails, Connector, Either, LazyBuffers, NextTimeout,
    TcpConnector, Transport, TransportAdapter,
};
use ureq::{Agent, Error};

use crate::{PemFile, proxy_for, trust};

/// A client for the host of `url`. It trusts the certificates in the PEM file alone, if one is given.
pub fn client(config: ConfigBuilder<AgentScope>, url: &Uri, trusted: Option<&Path>) -> Result<Agent, String> {
    let tls = match trusted {
        Some(path) => trust::only(PemFile::read(path)?.certificates()?)
            .map(OnceLock::from)
            .map_err(|_| format!("{} holds no certificate that can be used", path.display()))?,
        None => OnceLock::new(),
    };
    let config = config.proxy(proxy_for(url, |name| std::env::var(name).ok())?).build();
    let connector =
        ().chain(ConnectProxyConnector::default()).chain(TcpConnector::default()).chain(Handshake(tls));
    Ok(Agent::with_parts(config, connector, DefaultResolver::default()))
}

/// Whether a request failed on the server's certificate, so that trying again cannot help.
pub fn is_bad_certificate(error: &Error) -> bool {
    matches!(error, Error::Rustls(rustls::Error::InvalidCertificate(_)))
}

/// Whether trusting another certificate could mend it. An authority may share its name with a trusted one.
pub fn is_unknown_authority(error: &Error) -> bool {
    use CertificateError::{BadSignature, UnknownIssuer};
    matches!(error, Error::Rustls(rustls::Error::InvalidCertificate(UnknownIssuer | BadSignature)))
}

/// Empty until the system's store is needed, which plain HTTP never does.
#[derive(Debug)]
struct Handshake(OnceLock<Arc<ClientConfig>>);

impl<Plain: Transport> Connector<Plain> for Handshake {
    type Out = Either<Plain, Encrypted>;

    fn connect(&self, details: &ConnectionDetails, plain: Option<Plain>) -> Result<Option<Self::Out>, Error> {
        let plain = match plain {
            Some(plain) if details.needs_tls() => plain,
            other => return Ok(other.map(Either::A)),
        };
        let config = self.0.get().cloned().map_or_else(trust::usual, Ok)?;
        let host = details.uri.host().unwrap_or_default().trim_matches(['[', ']']);
        let name =
            ServerName::try_from(host.to_owned()).map_err(|_| Error::Tls("the host's name is invalid"))?;
        let mut connection = ClientConnection::new(self.0.get_or_init(|| config).clone(), name)?;
        let mut socket = TransportAdapter::new(plain.boxed(), details.current_time.clone());
        socket.set_timeout(details.timeout);
        connection
            .complete_io(&mut socket)
            .map_err(|cause| cause.downcast::<rustls::Error>().map_or_else(Error::from, Error::Rustls))?;
        let buffers =
            LazyBuffers::new(details.config.input_buffer_size(), details.config.output_buffer_size());
        Ok(Some(Either::B(Encrypted { stream: Box::new(StreamOwned::new(connection, socket)), buffers })))
    }
}

struct Encrypted {
    stream: Box<StreamOwned<ClientConnection, TransportAdapter>>,
    buffers: LazyBuffers,
}

impl std::fmt::Debug for Encrypted {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Encrypted")
    }
}

impl Transport for Encrypted {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        self.stream.sock.set_timeout(timeout);
        Ok(self.stream.write_all(&self.buffers.output()[..amount])?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.stream.sock.set_timeout(timeout);
        let count = self.stream.read(self.buffers.input_append_buf())?;
        self.buffers.input_appended(count);
        Ok(count > 0)
    }

    fn is_open(&mut self) -> bool {
        self.stream.sock.get_mut().is_open()
    }

    fn is_tls(&self) -> bool {
        true
    }
}
