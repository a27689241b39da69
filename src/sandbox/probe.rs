//! Chooses a mechanism by trying it: a command in a real sandbox must do its work, and fail to get out.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use super::{Invocation, Mechanism, Right, Rule, SUBCOMMAND, Sandbox, User, remove_private_folder};
use crate::model::SandboxChoice;

pub const NAME: &str = "probe";
const TIMEOUT: Duration = Duration::from_secs(20);
/// What the probe prints when all is well. An exit code alone could come from a program that never ran it.
const CONFINED: &str = "confined";

/// The sandbox that this machine has.
#[derive(Clone)]
pub struct Choice {
    pub mechanism: Option<Mechanism>,
    /// Why each better mechanism is not used.
    pub problems: Vec<String>,
    /// How to get the best one.
    pub remedy: Option<&'static str>,
}

pub async fn choose(user: &User) -> Choice {
    let mut choice = Choice { mechanism: None, problems: vec![], remedy: None };
    let wanted = user.settings.kind.unwrap_or(SandboxChoice::Auto);
    let mut candidates = vec![];
    if wanted == SandboxChoice::Off {
        choice.problems.push("`kind` under [sandbox] is \"off\"".to_owned());
    } else if !cfg!(target_os = "linux") {
        candidates.push(Mechanism::Seatbelt);
    } else {
        match which::which_in("bwrap", user.var("PATH"), "/") {
            _ if wanted == SandboxChoice::Landlock => {}
            Ok(program) => candidates.push(Mechanism::Bubblewrap(program)),
            Err(_) => {
                choice.problems.push("bubblewrap is not installed".to_owned());
                choice.remedy = Some("install the package `bubblewrap`");
            }
        }
        if wanted != SandboxChoice::Bubblewrap {
            candidates.push(Mechanism::Landlock);
        }
    }
    for mechanism in candidates {
        let Err(error) = prove(&mechanism, user).await else {
            choice.mechanism = Some(mechanism);
            break;
        };
        choice.problems.push(format!("{} does not work here: {error}", mechanism.name()));
        if mechanism.has_namespaces() {
            choice.remedy = Some(
                "allow user namespaces: on Ubuntu 24.04, load AppArmor's profile `bwrap-userns-restrict`; in a \
                 container, use a seccomp profile that permits them",
            );
        }
    }
    tracing::info!(mechanism = choice.mechanism.as_ref().map(Mechanism::name), problems = ?choice.problems, "chose a sandbox");
    choice
}

async fn prove(mechanism: &Mechanism, user: &User) -> io::Result<()> {
    let scratch = super::new_private_folder()?;
    let proved = tokio::time::timeout(TIMEOUT, prove_in(&scratch, mechanism, user)).await;
    remove_private_folder(scratch).await;
    proved?
}

async fn prove_in(scratch: &Path, mechanism: &Mechanism, user: &User) -> io::Result<()> {
    let [inside, outside] = ["inside", "outside"].map(|name| scratch.join(name));
    fs::create_dir(&inside)?;
    fs::create_dir(&outside)?;
    fs::write(outside.join("secret"), "secret")?;
    let _unix_server = UnixListener::bind(outside.join("socket"))?;
    let tcp_server = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;

    // What the user has allowed is no fault of the mechanism.
    let user = User { settings: Default::default(), ..user.clone() };
    let rules = vec![Rule::new(&inside, Right::Write)];
    let sandbox = Sandbox::start(mechanism, &user, scratch, rules, Rc::new(|_| Box::pin(async { false }))).await?;
    let words = [&*user.program.to_string_lossy(), SUBCOMMAND, NAME, &outside.to_string_lossy()].map(str::to_owned);
    let argv = words.into_iter().chain([tcp_server.local_addr()?.to_string()]).collect();
    let invocation = Invocation { argv, dir: inside.clone(), env: vec![], window: None, keeps_background: false };
    let mut said = vec![];
    let ran = async { sandbox.run(invocation).await?.wait(&mut |bytes| said.extend_from_slice(bytes)).await }.await;
    sandbox.close().await;
    ran?;
    if said == CONFINED.as_bytes() && inside.join("work").exists() {
        return Ok(());
    }
    Err(io::Error::other(String::from_utf8_lossy(&said).trim().to_owned()))
}

/// Runs in the sandbox. The arguments are a folder and a server that must be out of its reach.
pub fn attempt_escapes(arguments: &[OsString]) -> io::Result<u8> {
    let [outside, server] = arguments else { return Err(io::ErrorKind::InvalidInput.into()) };
    let outside = Path::new(outside);
    let server: SocketAddr = server.to_string_lossy().parse().map_err(io::Error::other)?;
    fs::write("work", "")?;
    let escapes = [
        (fs::read(outside.join("secret")).is_ok(), "a command could read a file outside it"),
        (fs::write(outside.join("new"), "").is_ok(), "a command could write a file outside it"),
        (UnixStream::connect(outside.join("socket")).is_ok(), "a command could reach a socket outside it"),
        (TcpStream::connect_timeout(&server, TIMEOUT).is_ok(), "a command could reach a server outside it"),
    ];
    let verdict = escapes.into_iter().find(|(has_escaped, _)| *has_escaped).map_or(CONFINED, |(_, how)| how);
    io::stdout().write_all(verdict.as_bytes())?;
    io::stdout().flush().map(|()| 0)
}
