//! What people have asked for on a pull request, and telling them when it is done.

use crate::engine::Run;
use crate::github::{Comment, Feedback, Pull, Thread, inert, mark, marks};
use crate::model::{Finding, Result, Severity, Standing, text};
use crate::workflow::code::posted::posted;

const ANSWER_MARK: &str = "fixed";
const DETAIL_BYTES: usize = 8000;

#[derive(Clone)]
pub struct Request {
    pub finding: Finding,
    /// The address of the comment that made it.
    pub url: String,
    /// The address of the last comment that added to it.
    pub latest_url: String,
    pub thread: Option<Thread>,
    /// It is from the author or a collaborator.
    pub has_standing: bool,
}

/// The unresolved threads, the reviews that were not withdrawn, and the comments that magui has not answered.
pub fn open_requests(feedback: &Feedback) -> Vec<Request> {
    let answered: Vec<String> = feedback
        .comments
        .iter()
        .filter(|comment| comment.is_own)
        .flat_map(|comment| marks(ANSWER_MARK, &comment.body))
        .collect();
    let is_open = |comment: &&Comment| {
        !comment.is_noise
            && !comment.is_from_magui()
            && !comment.visible().is_empty()
            && !answered.contains(&comment.url)
    };
    let threads = feedback.threads.iter().filter(|thread| !thread.is_resolved).filter_map(|thread| {
        let first = thread.comments.first().filter(|first| !first.is_noise)?;
        let mut request = request(first, Severity::Major);
        // A stranger cannot put words into a collaborator's request.
        for reply in
            thread.comments[1..].iter().filter(|reply| !reply.is_noise && (reply.has_standing || !first.has_standing))
        {
            request.finding.detail += &format!("\n\n{} replied: {}", reply.author, shortened(reply));
            if !reply.is_from_magui() {
                request.latest_url.clone_from(&reply.url);
            }
        }
        if let Some(own) = posted([first]).pop() {
            request.finding.title = own.title;
            request.finding.severity = Some(own.severity).filter(|severity| *severity != Severity::Minor)?;
        }
        request.finding.path = Some(thread.path.clone());
        request.finding.line = thread.line;
        request.thread = Some(thread.clone());
        Some(request)
    });
    let reviews = feedback.reviews.iter().enumerate().filter_map(|(index, review)| {
        let is_withdrawn = review.state == "DISMISSED"
            || feedback.reviews[index..].iter().any(|later| later.author == review.author && later.state == "APPROVED");
        let severity = if review.state == "CHANGES_REQUESTED" { Severity::Major } else { Severity::Minor };
        (is_open(&review) && !is_withdrawn).then(|| request(review, severity))
    });
    threads
        .chain(reviews)
        .chain(feedback.comments.iter().filter(is_open).map(|comment| request(comment, Severity::Minor)))
        .collect()
}

fn request(comment: &Comment, severity: Severity) -> Request {
    let detail = shortened(comment);
    let reason =
        if comment.has_standing { "" } else { "Its writer is neither the author nor a collaborator." }.to_owned();
    let finding = Finding {
        severity,
        title: text::one_line(&detail, 100),
        detail,
        raised_by: vec![comment.author.clone()],
        state: Standing::Requested,
        reason,
        ..Finding::default()
    };
    Request {
        finding,
        url: comment.url.clone(),
        latest_url: comment.url.clone(),
        thread: None,
        has_standing: comment.has_standing,
    }
}

fn shortened(comment: &Comment) -> String {
    let words = text::printable(&comment.visible()).into_owned();
    if words.len() > DETAIL_BYTES { format!("{}…", &words[..words.floor_char_boundary(DETAIL_BYTES)]) } else { words }
}

/// Answers the requests that a pushed commit has met, each with the fixer's note, and resolves their threads.
/// It looks at GitHub first, so that a resume answers none twice.
pub async fn answer(run: &Run, pull: &Pull, commit: &str, met: &[(&Request, &str)]) -> Result<()> {
    let now = pull.feedback().await?;
    let is_answered = |url: &String| {
        now.all().any(|comment| comment.is_own && marks::<String>(ANSWER_MARK, &comment.body).contains(url))
    };
    let words = |request: &Request, note: &str| {
        format!(
            "{}\n\n{}",
            inert(&text::one_line(&run.secrets().for_publishing(note), 500)),
            mark(ANSWER_MARK, &request.url)
        )
    };
    let mut general = String::new();
    for &(request, note) in met {
        let Some(thread) = &request.thread else {
            if !is_answered(&request.url) && general.len() < Pull::MAX_BODY_BYTES / 2 {
                general += &format!("\n\n[A request]({}): {}", request.url, words(request, note));
            }
            continue;
        };
        if !is_answered(&request.url) {
            pull.reply(thread, &format!("Fixed in {commit}. {}", words(request, note))).await?;
        }
        let is_open = now.threads.iter().any(|theirs| theirs.id == thread.id && !theirs.is_resolved);
        // Anyone may reply, but not everyone may resolve.
        if is_open && let Err(error) = pull.resolve(thread).await {
            run.warn(format!("{} is answered, but could not be resolved: {error}.", request.url));
        }
    }
    if general.is_empty() { Ok(()) } else { pull.comment(&format!("Done in {commit}:{general}")).await }
}
