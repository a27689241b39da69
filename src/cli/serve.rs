//! `magui serve`: what the operator chooses to offer, and to whom.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;

use super::flags::absolute;
use super::front::signals;
use super::output::{SUCCESS, emit, tell};
use crate::a2a::{self, Catalog, Server, Settings, TokenFile};
use crate::agent::is_confined;
use crate::app::App;
use crate::config::{Agent, Config, unknown};
use crate::model::{AgentSpec, Driver, Error, Result};
use crate::workflow::{self, Definition, Limits, RosterOptions};

const DEFAULT_PORT: u16 = 7420;

#[derive(clap::Args)]
pub struct Args {
    /// An address, a port, or both; port 0 takes any that is free
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7420", value_parser = address)]
    listen: SocketAddr,
    /// The certificate chain, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Allow plain HTTP off loopback, where the token and the prompts can be read on the way
    #[arg(long, conflicts_with = "tls_cert")]
    insecure_http: bool,
    /// The address that cards give, for a server behind a proxy
    #[arg(long, value_parser = public_url)]
    url: Option<String>,
    /// Let agents change files in the working folder, and callers grant what they ask for
    #[arg(long)]
    edit: bool,
    /// Also serve the agents that magui cannot keep from writing
    #[arg(long)]
    allow_unconfined: bool,
    /// Also serve a workflow that can run commands, write, push or post; may be repeated
    #[arg(long, value_name = "NAME", requires = "edit")]
    workflow: Vec<String>,
    /// Run at most this many tasks at once
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u32).range(1..=1024))]
    max_tasks: u32,
    /// Let at most this many more wait
    #[arg(long, value_name = "N", default_value_t = 256, value_parser = clap::value_parser!(u32).range(..=4096))]
    max_queue: u32,
    /// Keep this many ended tasks; older ones are deleted, with their runs
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..))]
    keep_tasks: u32,
    /// Replace the token and exit; a running server refuses the old one from then on
    #[arg(long)]
    rotate_token: bool,
    #[command(flatten)]
    roster: RosterOptions,
    #[command(flatten)]
    limits: Limits,
}

pub async fn serve(app: &App, args: Args) -> Result<u8> {
    let token = TokenFile::in_state_dir(&app.environment.state_dir);
    let token_line = format!("The token is in {}\n", token.0.display());
    if args.rotate_token {
        return token.rotate().and_then(|()| emit(&format!("Rotated. {token_line}"))).map(|()| SUCCESS);
    }
    if !args.listen.ip().to_canonical().is_loopback() && args.tls_cert.is_none() && !args.insecure_http {
        return Err(Error::usage(format!("other machines can reach {}, so it needs TLS", args.listen))
            .hint("pass --tls-cert and --tls-key; on a network that you trust, pass --insecure-http"));
    }
    app.depth()?;
    let config = app.config()?;
    let catalog = catalog(app, &config, &args).await?;
    let settings = Settings {
        address: args.listen,
        tls: args.tls_cert.map(absolute).transpose()?.zip(args.tls_key.map(absolute).transpose()?),
        public_url: args.url,
        token,
        state_dir: app.environment.state_dir.clone(),
        dir: app.environment.dir.clone(),
        limits: a2a::Limits {
            running: args.max_tasks,
            queued: args.max_queue,
            kept: args.keep_tasks,
            idle_seconds: config.idle_seconds(),
        },
        log: tell,
    };
    let signalled = signals()?;
    let server = Server::bind(catalog, settings, app.without_terminal()).await?;
    tracing::info!(urls = ?server.urls(), edit = args.edit, "A2A server started");
    let access = match (args.edit, args.allow_unconfined) {
        (true, _) => "agents may change files",
        (_, true) => "read-only, but for unconfined agents",
        _ => "read-only",
    };
    emit(&format!(
        "Serving on {}\n{token_line}Working in {}: {access}\n",
        server.urls().join("\n  "),
        app.environment.dir.display()
    ))?;
    tokio::select! {
        never = server.run() => match never {},
        _ = signalled => tell("Stopped. Runs under way go on, and the next `magui serve` here resumes them.\n"),
    }
    Ok(SUCCESS)
}

async fn catalog(app: &App, config: &Config, args: &Args) -> Result<Catalog> {
    let lineup = app.lineup(config, &args.roster).await?;
    let objection = |agent: &Agent| match agent.spec.driver {
        Driver::Remote => Some("it is a remote itself"),
        _ if is_confined(&agent.spec) || args.allow_unconfined => None,
        _ => Some("magui cannot keep it from writing; --allow-unconfined serves it"),
    };
    let mut agents: Vec<AgentSpec> = vec![];
    let mut notes = lineup.notes.clone();
    for agent in &lineup.roster {
        match objection(agent) {
            Some(why) => notes.push(format!("{} is not served: {why}.", agent.spec.name)),
            None if agents.iter().any(|served| served.id == agent.spec.id) => {}
            None => agents.push(served(agent, config)),
        }
    }
    let first =
        agents.first().cloned().ok_or_else(|| Error::usage("there is no agent to serve").hint(notes.join("\n")))?;
    notes.iter().for_each(|note| tell(&format!("! {note}\n")));

    let definitions = workflow::public().map(|(definition, _)| definition);
    let mut workflows: Vec<&Definition> = definitions.filter(|one| one.remote.is_some() && one.takes_roster).collect();
    if let Some(wrong) = args.workflow.iter().find(|name| workflows.iter().all(|one| one.name != *name)) {
        return Err(unknown("workflow", wrong, workflows.iter().map(|one| one.name)));
    }
    workflows.retain(|one| !one.effect.is_destructive() || args.workflow.iter().any(|name| name == one.name));
    Ok(Catalog {
        name: args.roster.team.clone().unwrap_or_else(|| "magui".to_owned()),
        moderator: if objection(&lineup.moderator).is_none() { served(&lineup.moderator, config) } else { first },
        agents,
        workflows,
        edit: args.edit,
        budget: args.limits.budget(),
        timeout: args.roster.timeout.map(f64::from),
    })
}

/// Each task names the agent by its entry, which must then carry a model that a flag chose.
fn served(agent: &Agent, config: &Config) -> AgentSpec {
    let mut spec = agent.spec.clone();
    if let Some(model) = &spec.model
        && config.agent(&spec.entry).is_ok_and(|configured| configured.spec.model != spec.model)
    {
        spec.entry = format!("{}{}:{model}", spec.base, if spec.team.is_some() { "-team" } else { "" });
    }
    spec
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.trim_start_matches(':').parse().ok().map(|port| (IpAddr::from(Ipv4Addr::LOCALHOST), port));
    let ip = text.parse::<IpAddr>().ok().map(|ip| (ip, DEFAULT_PORT));
    let resolved = || text.to_socket_addrs().ok()?.min_by_key(SocketAddr::is_ipv6);
    ip.or(port).map(Into::into).or_else(resolved).ok_or("write it as 127.0.0.1:7420, as a port, or as an address")
}

fn public_url(text: &str) -> Result<String, &'static str> {
    let is_url = text.parse::<hyper::Uri>().is_ok_and(|url| matches!(url.scheme_str(), Some("http" | "https")));
    is_url.then(|| text.trim_end_matches('/').to_owned()).ok_or("write it as https://HOST/PATH")
}
