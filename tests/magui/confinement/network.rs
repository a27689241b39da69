use std::net::UdpSocket;
use std::os::unix::net::UnixListener;

use super::{Machine, Server, failed, through_proxy};
use crate::support::{has, lacks};

super::in_each_kind!(
    a_server_started_by_one_command_answers_the_next,
    the_users_server_is_out_of_reach_and_the_run_says_how_to_allow_it,
    a_listed_port_is_reached,
    the_users_unix_socket_is_out_of_reach,
    no_datagram_leaves,
    the_proxy_passes_only_registries_and_listed_hosts,
    the_proxy_is_no_way_to_the_users_server,
    the_users_own_registry_is_reached_without_its_login,
);

fn a_server_started_by_one_command_answers_the_next(machine: Machine) {
    let serve = r#"perl -MIO::Socket -e '$s = IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1) or die $!;
        open F, ">port"; print F $s->sockport; close F; fork and exit; $c = $s->accept; print $c "own server\n"'"#;
    let ask = r#"perl -MIO::Socket -e '$s = IO::Socket::INET->new("127.0.0.1:" . `cat port`) or die $!; print <$s>'"#;
    assert_eq!(machine.edit([serve, ask]), ["exit 0", "own server\nexit 0"]);
}

fn the_users_server_is_out_of_reach_and_the_run_says_how_to_allow_it(machine: Machine) {
    let server = Server::start();
    let ([output], ran) = machine.run_as_agent(&["--edit"], [&server.fetch()]);
    has(&output, &format!("The sandbox did not let it reach port {} of this machine.", server.port));
    has(&ran.stderr, &format!("add `ports = [{}]` under [sandbox]", server.port));
    assert_eq!(server.requests(), [""; 0]);
}

fn a_listed_port_is_reached(machine: Machine) {
    let [listed, other] = [Server::start(), Server::start()];
    machine.configure(&format!("ports = [{}]", listed.port));
    let [first, second, refused] = machine.edit([&listed.fetch(), &listed.fetch(), &other.fetch()]);
    [first, second].iter().for_each(|output| has(output, "served\nexit 0"));
    failed(&refused);
}

fn the_users_unix_socket_is_out_of_reach(machine: Machine) {
    let other = machine.path("home/agent.sock");
    let listener = UnixListener::bind(&other).unwrap();
    listener.set_nonblocking(true).unwrap();
    let [output] = machine.edit([&format!("perl -MIO::Socket -e 'IO::Socket::UNIX->new(q({other})) or die $!'")]);
    failed(&output);
    assert!(listener.accept().is_err());
}

fn no_datagram_leaves(machine: Machine) {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_nonblocking(true).unwrap();
    let port = socket.local_addr().unwrap().port();
    let send = format!("socket S, AF_INET, SOCK_DGRAM, 0; send S, 1, 0, sockaddr_in({port}, INADDR_LOOPBACK); print 1");
    assert_eq!(machine.edit([&format!("perl -MSocket -e '{send}'")]), ["1exit 0"]);
    assert!(socket.recv(&mut [0]).is_err());
}

/// The user's own proxy stands for the internet.
fn the_proxy_passes_only_registries_and_listed_hosts(mut machine: Machine) {
    let internet = Server::start();
    machine.set("HTTPS_PROXY", &format!("http://127.0.0.1:{}", internet.port));
    machine.configure("hosts = ['*.listed.test']");
    let hosts = ["pypi.org:443", "a.listed.test:443", "other.test:443", "pypi.org:22"].map(through_proxy);
    let [registry, listed, other, port] = machine.edit(hosts.each_ref().map(String::as_str));
    [registry, listed].iter().for_each(|output| has(output, "served"));
    [other, port].iter().for_each(|output| has(output, "403 Forbidden"));
    assert_eq!(internet.requests(), ["CONNECT pypi.org:443 HTTP/1.1", "CONNECT a.listed.test:443 HTTP/1.1"]);
}

fn the_proxy_is_no_way_to_the_users_server(machine: Machine) {
    let server = Server::start();
    machine.configure(&format!("hosts = ['*:{}']", server.port));
    let hosts = ["localhost", "127.0.0.1", "127.1"].map(|host| through_proxy(&format!("{host}:{}", server.port)));
    for output in machine.edit(hosts.each_ref().map(String::as_str)) {
        has(&output, "HTTP/1.1");
        lacks(&output, "HTTP/1.1 200");
    }
    assert_eq!(server.requests(), [""; 0]);
}

fn the_users_own_registry_is_reached_without_its_login(machine: Machine) {
    let registry = Server::start();
    let line = format!("registry=http://localhost:{}/", registry.port);
    machine.sandbox.write("home/.npmrc", format!("\u{feff}{line}\r\n//localhost/:_authToken=MARKER\r\n"));
    let [settings, fetched] = machine.edit(["cat ~/.npmrc", &registry.fetch()]);
    assert_eq!(settings, format!("{line}\nexit 0"));
    has(&fetched, "served");
}
