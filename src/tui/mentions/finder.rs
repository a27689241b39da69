//! Finding the project's paths by a few letters. A thread of its own lists and searches, so no key waits for that.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, TryRecvError};

use ignore::WalkBuilder;
use tokio::sync::watch;

const MAX_MATCHES: usize = 8;
/// A folder such as the user's home may have no end of files.
const MAX_PATHS: usize = 500_000;
/// After this many more paths, the thread shows what it has and looks for a new query.
const BATCH: usize = 2000;

/// A query, and the best paths for it so far. A folder's ends in `/`.
type Found = (String, Vec<String>);

/// Dropping it ends the thread.
pub struct Finder {
    queries: mpsc::Sender<String>,
    found: watch::Receiver<Found>,
}

impl Finder {
    pub fn start(dir: PathBuf) -> Self {
        let (queries, asked) = mpsc::channel();
        let (answers, found) = watch::channel(Found::default());
        // With no thread, nothing is completed.
        let _ = std::thread::Builder::new().spawn(move || serve(paths_in(&dir), &asked, &answers));
        Self { queries, found }
    }

    pub fn search(&self, query: &str) {
        let _ = self.queries.send(query.to_owned());
    }

    pub async fn next(&mut self) -> Found {
        if self.found.changed().await.is_err() {
            return std::future::pending().await;
        }
        self.found.borrow().clone()
    }
}

fn serve(mut unlisted: impl Iterator<Item = String>, asked: &mpsc::Receiver<String>, answers: &watch::Sender<Found>) {
    let mut paths: Vec<String> = vec![];
    while let Ok(first) = asked.recv() {
        let mut query = first;
        let mut best = vec![];
        let mut searched = 0;
        loop {
            match asked.try_recv() {
                Ok(newer) => {
                    (query, best, searched) = (newer, vec![], 0);
                    continue;
                }
                Err(TryRecvError::Disconnected) => return,
                Err(TryRecvError::Empty) => {}
            }
            if searched == paths.len() {
                paths.extend(unlisted.by_ref().take(BATCH));
            }
            if searched == paths.len() {
                break;
            }
            let better = best_of(best.iter().chain(&paths[searched..]), &query);
            if searched == 0 || better != best {
                answers.send_replace((query.clone(), better.clone()));
            }
            (best, searched) = (better, paths.len());
        }
    }
}

/// What git does not ignore, and each folder but one with a space in its name, which would end the word.
fn paths_in(dir: &Path) -> impl Iterator<Item = String> {
    let walk = WalkBuilder::new(dir).hidden(false).filter_entry(|entry| entry.file_name() != ".git").build();
    let name_of = move |entry: ignore::DirEntry| {
        let name = entry.path().strip_prefix(dir).ok()?.to_str()?;
        let kind = entry.file_type()?;
        match () {
            () if name.is_empty() || name.contains(char::is_control) => None,
            () if kind.is_dir() => (!name.contains(char::is_whitespace)).then(|| format!("{name}/")),
            // A link could lead to a file of the user's own, under a name that hides that.
            () => kind.is_file().then(|| name.to_owned()),
        }
    };
    walk.flatten().filter_map(name_of).take(MAX_PATHS).fuse()
}

/// Keeps of the paths on show those that fit a new query, until the thread has answered it.
pub fn narrow(paths: &mut Vec<String>, query: &str) {
    *paths = best_of(paths.iter(), query);
}

fn best_of<'a>(paths: impl Iterator<Item = &'a String>, query: &str) -> Vec<String> {
    let query = query.to_lowercase();
    let mut best = Vec::with_capacity(MAX_MATCHES + 1);
    for path in paths {
        let Some(fit) = fit(&path.to_lowercase(), &query) else { continue };
        let ranked = (fit, path.trim_end_matches('/').matches('/').count(), path.starts_with('.'), path);
        best.insert(best.partition_point(|other| *other < ranked), ranked);
        best.truncate(MAX_MATCHES);
    }
    best.into_iter().map(|(.., path)| path.clone()).collect()
}

/// Best first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    StartsPath,
    StartsName,
    InName,
    InPath,
    /// Each of the query's names is there whole, with other folders between them.
    InPieces,
    Scattered,
}

fn fit(path: &str, query: &str) -> Option<Fit> {
    let mut letters = path.chars();
    if !query.chars().all(|wanted| letters.any(|letter| letter == wanted)) || path == query && path.ends_with('/') {
        return None;
    }
    let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or(path);
    Some(match () {
        () if path.starts_with(query) => Fit::StartsPath,
        () if name.starts_with(query) => Fit::StartsName,
        () if name.contains(query) => Fit::InName,
        () if path.contains(query) => Fit::InPath,
        () if query.split('/').try_fold(path, |rest, piece| Some(rest.split_once(piece)?.1)).is_some() => Fit::InPieces,
        () => Fit::Scattered,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn best(query: &str) -> Vec<String> {
        let paths =
            ["docs/domain.md", "src/", "src/Main.rs", "main/", "main/x.rs", "m/a/i/n", "src/ui/", "src/ui/a.rs"];
        best_of(paths.map(str::to_owned).iter(), query)
    }

    #[test]
    fn the_closest_fit_comes_first_in_any_letter_case() {
        assert_eq!(best("MAIN"), ["main/", "main/x.rs", "src/Main.rs", "docs/domain.md", "m/a/i/n"]);
    }

    #[test]
    fn folders_can_be_left_out_of_a_query() {
        let paths = ["pkg0/mod5/widget", "pkg5/mod0/widget"].map(str::to_owned);
        assert_eq!(best_of(paths.iter(), "pkg5/wid")[0], "pkg5/mod0/widget");
    }

    #[test]
    fn a_folder_leads_to_what_is_in_it() {
        assert_eq!(best("src/"), ["src/Main.rs", "src/ui/", "src/ui/a.rs"]);
    }

    #[tokio::test]
    async fn matches_come_and_a_new_query_is_taken_while_the_listing_goes_on() {
        let (queries, asked) = mpsc::channel();
        let (answers, found) = watch::channel(Found::default());
        // It never ends, and only its start fits the queries.
        let endless = ["first", "second"].into_iter().chain(std::iter::repeat("x")).map(str::to_owned);
        let thread = std::thread::spawn(move || serve(endless, &asked, &answers));
        let mut finder = Finder { queries, found };
        for name in ["first", "second"] {
            finder.search(name);
            assert_eq!(finder.next().await, (name.to_owned(), vec![name.to_owned()]));
        }
        drop(finder);
        thread.join().unwrap();
    }
}
