//! The front end for other machines: agents and workflows served over the Agent2Agent protocol.

mod card;
mod catalog;
mod fault;
mod http;
mod request;
mod rpc;
mod task;
mod task_manager;
mod task_store;
mod token;
mod wire;

use std::convert::Infallible;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::ServerConfig;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tokio::net::{TcpListener, TcpSocket};
use tokio_rustls::TlsAcceptor;

pub use catalog::Catalog;
pub use token::TokenFile;

use self::http::HttpServer;
use self::task_manager::TaskManager;
use self::task_store::TaskStore;
use crate::agent::remote::cryptography;
use crate::app::App;
use crate::config::read_text;
use crate::model::{Context, Error, Result};

const BACKLOG: u32 = 1024;

/// Takes a line for the operator.
type Log = fn(&str);

pub struct Settings {
    pub address: SocketAddr,
    /// The files of the certificate chain and of its key.
    pub tls: Option<(PathBuf, PathBuf)>,
    pub public_url: Option<String>,
    pub token: TokenFile,
    pub state_dir: PathBuf,
    /// The working folder.
    pub dir: PathBuf,
    pub limits: Limits,
    pub log: Log,
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub running: u32,
    pub queued: u32,
    /// How many tasks that have ended, or were left at a gate, can still be had.
    pub kept: u32,
    /// How long a task that waits at a gate keeps its run's host.
    pub idle_seconds: f64,
}

pub struct Server {
    http: HttpServer,
    listener: TcpListener,
}

impl Server {
    pub async fn bind(catalog: Catalog, settings: Settings, app: App) -> Result<Self> {
        let Settings { address, tls, public_url, token, state_dir, dir, limits, log } = settings;
        let secrets = tls.iter().map(|(_, key)| key.clone()).chain([token.0.clone()]).collect();
        let tls = tls.map(|(chain, key)| acceptor(&chain, &key)).transpose()?;
        let listening = listen(address).and_then(|listener| Ok((listener.local_addr()?, listener)));
        let (address, listener) = listening
            .cannot(format_args!("listen on {address}"))
            .map_err(|error| error.hint("choose another address with --listen"))?;
        token.ensure()?;
        let own_url = format!("{}://{address}", if tls.is_some() { "https" } else { "http" });
        let store = TaskStore::open(&state_dir, &dir, &catalog.name).await?;
        let manager = TaskManager::new(catalog, store, app, limits, secrets, log).await?;
        Ok(Self { http: HttpServer { manager, token, tls, public_url, own_url }, listener })
    }

    /// Where each thing is served, the team first.
    pub fn urls(&self) -> Vec<String> {
        let catalog = &self.http.manager.catalog;
        let base = self.http.public_url.as_ref().unwrap_or(&self.http.own_url);
        catalog.endpoints().map(|endpoint| format!("{base}{}", catalog.path(endpoint))).collect()
    }

    pub async fn run(self) -> Infallible {
        self.http.serve(self.listener).await
    }
}

fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

fn acceptor(chain: &Path, key: &Path) -> Result<TlsAcceptor> {
    let read =
        |path: &Path| read_text(path)?.ok_or_else(|| Error::usage(format!("there is no file {}", path.display())));
    let lacks = |path: &Path, what: &str| Error::usage(format!("{} holds no {what} in PEM", path.display()));
    let certificates = CertificateDer::pem_slice_iter(read(chain)?.as_bytes()).collect::<Result<Vec<_>, _>>();
    let certificates = certificates.ok().filter(|all| !all.is_empty()).ok_or_else(|| lacks(chain, "certificate"))?;
    let key = PrivateKeyDer::from_pem_slice(read(key)?.as_bytes()).map_err(|_| lacks(key, "private key"))?;
    let settings = ServerConfig::builder_with_provider(cryptography())
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(certificates, key))
        .map_err(|error| Error::usage(format!("cannot use the certificate and its key: {error}")))?;
    Ok(Arc::new(settings).into())
}
