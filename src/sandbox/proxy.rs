//! The HTTP proxy that is a sandbox's only way to other machines.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::rc::Rc;

use hyper::Uri;
use hyper_util::client::proxy::matcher::Matcher;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};

use super::client::Server;
use super::home::User;
use crate::model::Need;

const MAX_HEAD_BYTES: usize = 64 << 10;
const MAX_HEADERS: usize = 100;
const MAX_NAME_BYTES: usize = 253;

/// The variables that lead programs to the proxy.
pub fn variables(address: SocketAddr, home: &str) -> Vec<(String, String)> {
    let names = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"];
    let mut variables: Vec<_> = names.map(|name| (name.to_owned(), format!("http://{address}"))).into();
    variables.extend(["NO_PROXY", "no_proxy"].map(|name| (name.to_owned(), "localhost,127.0.0.1,::1".to_owned())));
    // Java reads none of those, nor HOME.
    let java = ["http", "https"]
        .map(|scheme| format!("-D{scheme}.proxyHost={} -D{scheme}.proxyPort={}", address.ip(), address.port()));
    let java = format!("{} -Daether.connector.http.useSystemProperties=true -Duser.home={home}", java.join(" "));
    variables.extend(["GRADLE_OPTS", "MAVEN_OPTS"].map(|name| (name.to_owned(), java.clone())));
    variables.push(("NODE_USE_ENV_PROXY".to_owned(), "1".to_owned()));
    variables
}

/// The proxy that the user's own programs go through, if there is one.
pub fn upstream(user: &User) -> Matcher {
    let var = |name: &str| user.var(name).or(user.var(&name.to_lowercase())).unwrap_or_default().to_owned();
    Matcher::builder()
        .all(var("ALL_PROXY"))
        .http(var("HTTP_PROXY"))
        .https(var("HTTPS_PROXY"))
        .no(var("NO_PROXY"))
        .build_lossy()
}

pub async fn serve(listener: TcpListener, server: Rc<Server>, upstream: Matcher) {
    let upstream = Rc::new(upstream);
    while let Ok((client, _)) = listener.accept().await {
        server.spawn(pass_on(client, Rc::clone(&server), Rc::clone(&upstream)));
    }
}

pub async fn relay_to_port(mut inner: TcpStream, port: u16) -> io::Result<()> {
    let mut outer = connect_to_port(port).await?;
    inner.set_nodelay(true)?;
    outer.set_nodelay(true)?;
    copy_bidirectional(&mut inner, &mut outer).await.map(drop)
}

async fn connect_to_port(port: u16) -> io::Result<TcpStream> {
    let addresses: [SocketAddr; 2] = [(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()];
    TcpStream::connect(&addresses[..]).await
}

/// The start of a request.
struct Head {
    method: String,
    target: Uri,
    /// Without those that are meant for a proxy.
    headers: Vec<u8>,
    /// What has been read after the head.
    rest: Vec<u8>,
}

async fn pass_on(mut client: TcpStream, server: Rc<Server>, upstream: Rc<Matcher>) -> io::Result<()> {
    let head = read_head(&mut client).await?;
    let is_tunnel = head.method == "CONNECT";
    let Some(host) = head.target.host().filter(|host| host.len() <= MAX_NAME_BYTES) else {
        return refuse(client, "400 Bad Request", "This is a proxy, and the request names no host.").await;
    };
    let port = head.target.port_u16().unwrap_or(80);
    let need = Need::of_address(host, port);
    if !(server.permit)(need.clone()).await {
        return refuse(client, "403 Forbidden", &format!("magui's sandbox does not allow {need}.")).await;
    }
    let url = format!("{}://{host}:{port}/", if is_tunnel { "https" } else { "http" });
    let next = match (&need, url.parse()) {
        (Need::Host { .. }, Ok(url)) => upstream.intercept(&url),
        _ => None,
    };
    let connected = match (&next, &need) {
        (Some(next), _) => {
            TcpStream::connect((next.uri().host().unwrap_or_default(), next.uri().port_u16().unwrap_or(80))).await
        }
        (None, Need::Port(port)) => connect_to_port(*port).await,
        (None, Need::Host { name, port }) => connect_to_host(name, *port, &server).await,
    };
    let mut outer = match connected {
        Ok(outer) => outer,
        Err(error) => return refuse(client, "502 Bad Gateway", &format!("Cannot reach {need}: {error}.")).await,
    };

    if is_tunnel && next.is_none() {
        client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?;
    } else {
        let path = if next.is_none() { head.target.path_and_query() } else { None };
        let target = path.map_or_else(|| head.target.to_string(), ToString::to_string);
        let mut request = [format!("{} {target} HTTP/1.1\r\n", head.method).as_bytes(), &head.headers].concat();
        if let Some(login) = next.as_ref().and_then(|next| next.basic_auth()) {
            request.extend([b"Proxy-Authorization: ", login.as_bytes(), b"\r\n"].concat());
        }
        // Another request on this connection could be for another host.
        request.extend(if is_tunnel { &b"\r\n"[..] } else { b"Connection: close\r\n\r\n" });
        outer.write_all(&request).await?;
    }
    outer.write_all(&head.rest).await?;
    client.set_nodelay(true)?;
    outer.set_nodelay(true)?;
    copy_bidirectional(&mut client, &mut outer).await.map(drop)
}

/// A name that only a wildcard allows could lead back to this machine.
async fn connect_to_host(name: &str, port: u16, server: &Server) -> io::Result<TcpStream> {
    let addresses: Vec<SocketAddr> = tokio::net::lookup_host((name, port)).await?.collect();
    let is_local = |ip: IpAddr| ip.is_loopback() || ip.is_unspecified();
    if addresses.iter().any(|address| is_local(address.ip().to_canonical())) && !(server.permit)(Need::Port(port)).await
    {
        return Err(io::Error::other("it is this machine"));
    }
    TcpStream::connect(&addresses[..]).await
}

async fn read_head(client: &mut TcpStream) -> io::Result<Head> {
    let mut bytes = Vec::with_capacity(4096);
    while bytes.len() < MAX_HEAD_BYTES && client.read_buf(&mut bytes).await? > 0 {
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        let httparse::Status::Complete(length) = request.parse(&bytes).map_err(io::Error::other)? else { continue };
        let is_kept = |header: &&httparse::Header| {
            let name = header.name.to_lowercase();
            name != "connection" && !name.starts_with("proxy-")
        };
        let lines = request.headers.iter().filter(is_kept);
        return Ok(Head {
            method: request.method.unwrap_or_default().to_owned(),
            target: request.path.unwrap_or_default().parse().map_err(io::Error::other)?,
            headers: lines.flat_map(|header| [header.name.as_bytes(), b": ", header.value, b"\r\n"].concat()).collect(),
            rest: bytes[length..].to_vec(),
        });
    }
    Err(io::ErrorKind::InvalidData.into())
}

async fn refuse(mut client: TcpStream, status: &str, why: &str) -> io::Result<()> {
    let length = why.len() + 1;
    client
        .write_all(
            format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{why}\n").as_bytes(),
        )
        .await
}
