//! What is reviewed: a pull request, or the user's own changes.

use super::base::Base;
use super::posted::posted;
use super::review::{Brief, Unread};
use super::worktrees::{Start, Worktrees};
use crate::agent::UntestedCli;
use crate::engine::Run;
use crate::git::{Remote, Repo};
use crate::github::{Feedback, Pull};
use crate::model::{Error, Fact, Finding, Origin, ProjectCommands, Result, RunSpec, RunState, text};
use crate::workflow::input;

const COMMENT_COLUMNS: usize = 4000;
const FEEDBACK_BYTES: usize = 120_000;

const COMPARED_WITH: &str = "compared-with";

/// Of a run on the user's own changes: the commit that it compares them with, and their commit messages since.
pub fn comparison_in(state: &RunState) -> Option<(String, String)> {
    serde_json::from_value(state.effects.get(COMPARED_WITH)?.clone()).ok()
}

pub struct Subject<'a> {
    pub worktrees: Worktrees<'a>,
    pub brief: Brief,
    pub hosted: Option<Hosted>,
    /// For the user's own changes, the branch that they are compared with.
    base_name: Option<String>,
}

/// A pull request as GitHub has it.
pub struct Hosted {
    pub pull: Pull,
    pub feedback: Feedback,
    /// Where its branch is.
    pub head: Option<Remote>,
    /// Where its base branch is.
    pub base: Remote,
}

/// Nothing is known to keep these CLIs from running the hooks and servers that a stranger's checkout names.
fn refuse_untested(spec: &RunSpec) -> Result<()> {
    let Some(agent) = spec.agents().find(|agent| UntestedCli::of(agent).is_some()) else { return Ok(()) };
    let error = Error::usage(format!("{} is untested, so it may not work on a pull request from a fork", agent.name));
    Err(error.hint(format!("run this again without it, as with --skip {}", agent.id)))
}

impl<'a> Subject<'a> {
    pub async fn open(
        run: &'a Run,
        project_commands: ProjectCommands,
        pull: Option<&str>,
        base: Option<&str>,
    ) -> Result<Self> {
        let subject = match pull {
            Some(reference) => Self::pull_request(run, project_commands, reference).await?,
            None => Self::local(run, project_commands, base).await?,
        };
        let Brief { base, head, unseen, .. } = &subject.brief;
        if unseen.is_empty() && subject.worktrees.repo().entries(base, head).await?.is_empty() {
            let hint = if pull.is_some() {
                "its base has all of its commits"
            } else {
                "name the commit to compare with, as in --base HEAD~1"
            };
            return Err(Error::usage("there are no changes to review").hint(hint));
        }
        Ok(subject)
    }

    async fn local(run: &'a Run, project_commands: ProjectCommands, base: Option<&str>) -> Result<Self> {
        let start = async {
            let repo = Repo::find(&run.spec().dir, run.spec().created).await?;
            let none = || {
                Error::usage(format!("{} is not in a git repository", run.spec().dir.display()))
                    .hint("run this in one, or name one with -C")
            };
            Start::here(run, Some(repo.ok_or_else(none)?)).await
        };
        let worktrees = Worktrees::at(run, project_commands, start).await?;
        // An earlier release stored only the commit that it compared with.
        let is_chosen = run.state().effects.contains_key(COMPARED_WITH);
        let finding = async { if is_chosen { Ok(None) } else { Base::find(&worktrees.start, base).await } };
        let branch: Option<Base> = run.effect("base-branch", finding).await?;
        let (base, description) = run.effect(COMPARED_WITH, compared_with(&worktrees.start, branch.as_ref())).await?;
        if let Some(subject) = description.lines().next() {
            run.fact("title", Fact::Title(input::title(&format!("{}: {subject}", run.spec().title))));
        }
        let (base_name, base_tip) = branch.map(|branch| (branch.name, branch.tip)).unzip();
        let unseen = run.effect("unseen", worktrees.repo().unseen(&base, &worktrees.start.base)).await?;
        let left_out = worktrees.start.left_out.iter();
        let unread = left_out.map(|file| Unread { what: file.path.clone(), why: file.reason.in_words() }).collect();
        Ok(Self {
            base_name,
            brief: Brief {
                base,
                base_tip,
                head: worktrees.start.base.clone(),
                unseen,
                description,
                unread,
                ..Brief::default()
            },
            worktrees,
            hosted: None,
        })
    }

    async fn pull_request(run: &'a Run, mut project_commands: ProjectCommands, reference: &str) -> Result<Self> {
        let spec = run.spec();
        let pull: Pull = run.effect("pull", Pull::find(&spec.dir, reference)).await?;
        // They run outside the sandbox, and a stranger's text could tell an agent what to do with them.
        if pull.is_fork {
            run.withhold_mcp_servers("the pull request comes from a fork");
        }
        run.fact("title", Fact::Title(input::title(&format!("#{} {}", pull.number, pull.title))));
        run.fact("origin", Fact::Origin(Origin { repository: pull.repo.clone(), branch: pull.head_branch.clone() }));
        if pull.is_fork {
            refuse_untested(spec)?;
        }
        let clone = async {
            let found = Repo::find(&spec.dir, spec.created).await?;
            Ok(match found {
                Some(repo) if let Some(name) = repo.remote_for(&pull.repo).await => {
                    (repo, Some((name, pull.repo.clone())))
                }
                _ => (Repo::private(run.folder(), None, spec.created).await?, None),
            })
        };
        let (repo, like): (Repo, Option<(String, String)>) = run.effect("clone", clone).await?;
        let remote = |path: &String| Remote { host: pull.host.clone(), path: path.clone(), like: like.clone() };
        let start = async {
            let refs = [format!("refs/pull/{}/head", pull.number), format!("refs/heads/{}", pull.base_branch)];
            let [head, trusted] =
                repo.fetch(&remote(&pull.repo), refs.each_ref().map(String::as_str), &spec.id).await?;
            let name = repo.top.as_ref().map_or(pull.repo.clone(), |top| top.display().to_string());
            Ok(Start {
                trusted: Some(repo.fork_point(&trusted, &head).await?),
                base_tip: Some(trusted),
                repo: repo.clone(),
                head: None,
                branch: None,
                base: head,
                name,
                left_out: vec![],
            })
        };
        // A stranger's code gets none of the user's own files.
        project_commands.copy.retain(|_| !pull.is_fork);
        let (mut worktrees, feedback) =
            tokio::try_join!(Worktrees::at(run, project_commands, start), run.effect("feedback", pull.feedback()))?;
        worktrees.is_fork = pull.is_fork;

        let (said, unread) = digest(&feedback);
        let is_open = |finding: &Finding| {
            !feedback.threads.iter().any(|thread| thread.is_resolved && posted(&thread.comments).contains(finding))
        };
        let (earlier, closed) = posted(feedback.all()).into_iter().partition(is_open);
        let brief = Brief {
            base: worktrees.start.trusted.clone().unwrap_or_default(),
            base_tip: worktrees.start.base_tip.clone(),
            head: worktrees.start.base.clone(),
            description: format!("{}\n\n{}", pull.title, crate::github::without_hidden(&pull.body)),
            feedback: said,
            earlier,
            closed,
            unread: unread.into_iter().collect(),
            ..Brief::default()
        };
        Ok(Self {
            worktrees,
            brief,
            base_name: None,
            hosted: Some(Hosted {
                head: pull.head_repo.as_ref().map(remote),
                base: remote(&pull.repo),
                pull,
                feedback,
            }),
        })
    }

    pub fn title(&self) -> String {
        let branch = self.base_name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
        self.hosted
            .as_ref()
            .map_or(format!("local changes since {:.7}{branch}", self.brief.base), |Hosted { pull, .. }| {
                format!("{}#{}: {}", pull.repo, pull.number, text::one_line(&pull.title, 100))
            })
    }
}

/// Where the user's work left its base, and their commit messages since.
async fn compared_with(Start { repo, head, .. }: &Start, base: Option<&Base>) -> Result<(String, String)> {
    match (head, base) {
        (None, _) => Ok((repo.empty_tree().await?, String::new())),
        (Some(head), None) if repo.is_ahead_of_a_branch(head).await => {
            Err(Error::usage("there is no main branch to compare with")
                .hint("name the one that you began from with --base"))
        }
        (Some(head), base) => {
            let base = repo.fork_point(base.map_or(head, |base| &base.tip), head).await?;
            Ok((base.clone(), repo.messages(&base, head).await?))
        }
    }
}

/// What people have said, a line for each comment; and a word on any that did not fit.
fn digest(feedback: &Feedback) -> (String, Option<Unread>) {
    let mut threads: Vec<_> = feedback.threads.iter().collect();
    threads.sort_by_key(|thread| thread.is_resolved);
    let in_threads = threads.into_iter().flat_map(|thread| {
        let line = thread.line.map(|line| format!(":{line}")).unwrap_or_default();
        let place = format!(" on {}{line} ({})", thread.path, if thread.is_resolved { "resolved" } else { "open" });
        thread.comments.iter().map(move |comment| (comment, place.clone()))
    });
    let general = feedback.reviews.iter().chain(&feedback.comments).map(|comment| (comment, String::new()));
    let mut said = String::new();
    let mut left_out = 0;
    // What magui posted is given apart, since it is to be repeated while it holds.
    for (comment, place) in
        in_threads.chain(general).filter(|(comment, _)| !comment.is_noise && !comment.is_from_magui())
    {
        match text::one_line(&comment.visible(), COMMENT_COLUMNS) {
            words if words.is_empty() => {}
            _ if said.len() > FEEDBACK_BYTES => left_out += 1,
            words => said += &format!("- {}{place}: {words}\n", comment.author),
        }
    }
    (
        said,
        (left_out > 0).then(|| Unread { what: format!("{left_out} earlier comments"), why: "too many for one turn" }),
    )
}
