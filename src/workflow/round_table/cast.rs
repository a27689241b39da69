//! Who plays what, as the moderator or the user wrote it.

use serde::Serialize;

use crate::model::text;
use crate::workflow::reading;

const NAME_COLUMNS: usize = 40;
const FOCUS_COLUMNS: usize = 2000;
const STANDARD_ROLES: [(&str, &str); 8] = [
    ("Practitioner", "Say what works in practice, for those who must do the work."),
    ("Sceptic", "Dissent from the obvious answer, and make the best case against it."),
    ("Outsider", "Come from another field, and say how that field would see it."),
    ("Economist", "Count the costs, the gains and who bears them."),
    ("User advocate", "Speak for those who must live with the result."),
    ("Risk officer", "Find how it fails, and how badly."),
    ("Historian", "Say what happened when this was tried before."),
    ("Futurist", "Judge it as it will look in five years."),
];

#[derive(Clone, Serialize)]
pub struct CastRole {
    pub seat: String,
    pub name: String,
    pub focus: String,
    /// The user wrote it, so a recast leaves it alone.
    #[serde(skip)]
    kept: bool,
}

pub struct Cast {
    pub roles: Vec<CastRole>,
    pub question: String,
    question_is_kept: bool,
}

impl Cast {
    pub fn standard(seats: &[String], topic: &str) -> Self {
        let roles = seats.iter().map(|seat| CastRole {
            seat: seat.clone(),
            name: String::new(),
            focus: String::new(),
            kept: false,
        });
        let short_question = Some(text::one_line(topic, 300)).filter(|topic| topic.ends_with(['?', '？']));
        let question = short_question
            .unwrap_or_else(|| "What is your position on the topic, and your strongest reason for it?".to_owned());
        let mut cast = Self { roles: roles.collect(), question, question_is_kept: false };
        cast.assign(vec![]);
        cast
    }

    /// Returns whether the answer held any roles.
    pub fn take_from_moderator(&mut self, answer: &str) -> bool {
        let (prose, data) = reading::split(answer, &["roles"]);
        let given = data["roles"].as_array().into_iter().flatten().filter_map(|role| {
            let name = [&role["name"], &role["role"], role]
                .into_iter()
                .find_map(|name| reading::phrase(name, NAME_COLUMNS))?;
            Some((name, reading::phrase(&role["focus"], FOCUS_COLUMNS).unwrap_or_default()))
        });
        let mut roles: Vec<_> = given.collect();
        if roles.is_empty() {
            // Only a list that is long enough is likely to be the cast.
            roles = prose.lines().filter_map(list_item).filter_map(name_and_focus).collect();
            roles.truncate(if roles.len() < self.roles.len() { 0 } else { self.roles.len() });
        }
        if let Some(question) =
            reading::phrase(&data["question"], FOCUS_COLUMNS).or_else(|| reading::last_question(&prose))
            && !self.question_is_kept
        {
            self.question = question;
        }
        let usable = !roles.is_empty();
        let kept = self.kept_names();
        roles.retain(|(name, _)| !kept.iter().any(|kept| kept.eq_ignore_ascii_case(name)));
        for (seat, role) in self.roles.iter().enumerate().filter(|(_, role)| role.kept) {
            roles.extend(standard_roles().take(seat).skip(roles.len()));
            roles.insert(seat, (role.name.clone(), role.focus.clone()));
        }
        self.assign(roles);
        usable
    }

    /// Reads back an edited `as_text`. Returns a warning for each line that could not be used.
    pub fn take_from_user(&mut self, edited: &str) -> Vec<String> {
        let mut roles = vec![];
        for line in edited.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let line = list_item(line).unwrap_or(line);
            match name_and_focus(line).unwrap_or_else(|| (text::one_line(line, NAME_COLUMNS), line.to_owned())) {
                (name, question) if name.eq_ignore_ascii_case("question") => {
                    self.question_is_kept |= question != self.question;
                    self.question = question;
                }
                role => roles.push(role),
            }
        }
        let seats = self.roles.len();
        let warnings = roles
            .iter()
            .skip(seats)
            .map(|(name, _)| format!("There are {seats} seats, so \"{name}\" was left out."))
            .collect();
        roles.extend(self.roles.iter().skip(roles.len()).map(|role| (role.name.clone(), role.focus.clone())));
        let before = self.roles.clone();
        self.assign(roles);
        for role in &mut self.roles {
            role.kept = before.iter().all(|old| old.kept || (&old.name, &old.focus) != (&role.name, &role.focus));
        }
        warnings
    }

    pub fn as_text(&self) -> String {
        let roles = self.roles.iter().map(|role| format!("{}: {}\n", role.name, role.focus));
        roles.collect::<String>() + &format!("Question: {}", self.question)
    }

    pub fn names(&self) -> Vec<String> {
        self.roles.iter().map(|role| role.name.clone()).collect()
    }

    pub fn kept_names(&self) -> Vec<String> {
        self.roles.iter().filter(|role| role.kept).map(|role| role.name.clone()).collect()
    }

    pub fn seats_and_names(&self) -> Vec<(String, String)> {
        self.roles.iter().map(|role| (role.seat.clone(), role.name.clone())).collect()
    }

    /// Fills the seats in order, with standard roles where these run out. No two end up with one name.
    fn assign(&mut self, roles: Vec<(String, String)>) {
        let spare = standard_roles().skip(roles.len());
        let mut taken: Vec<String> = vec![];
        for (role, (name, focus)) in self.roles.iter_mut().zip(roles.into_iter().chain(spare)) {
            let name = name.replace('"', "'");
            let mut names = std::iter::once(name.clone()).chain((2..).map(|number| format!("{name} {number}")));
            role.name = names.find(|name| !taken.contains(&name.to_lowercase())).expect("the names never run out");
            role.focus = focus;
            taken.push(role.name.to_lowercase());
        }
    }
}

fn standard_roles() -> impl Iterator<Item = (String, String)> {
    STANDARD_ROLES.iter().cycle().map(|&(name, focus)| (name.to_owned(), focus.to_owned()))
}

fn list_item(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let marks: &[char] = if unnumbered.len() < line.len() { &['.', ')'] } else { &['-', '*', '•'] };
    unnumbered.strip_prefix(marks)?.strip_prefix(' ')
}

fn name_and_focus(line: &str) -> Option<(String, String)> {
    let (name, focus) = [":", "：", " — ", " – ", " - "]
        .iter()
        .filter_map(|mark| line.split_once(mark))
        .min_by_key(|(name, _)| name.len())?;
    let tidy = |part: &str, columns| text::one_line(part.trim_matches(['*', '_', '`', ' ']), columns);
    Some((tidy(name, NAME_COLUMNS), tidy(focus, FOCUS_COLUMNS))).filter(|(name, _)| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cast() -> Cast {
        Cast::standard(&["a".into(), "b".into(), "c".into()], "Tabs")
    }

    #[test]
    fn a_cast_in_prose_is_understood() {
        let mut cast = cast();
        assert!(
            cast.take_from_moderator(
                "Here:\n1. **Cook** — feeds\n2. **Vet:** heals\n3. Cook - again\n\nWho eats first?"
            )
        );
        assert_eq!(cast.names(), ["Cook", "Vet", "Cook 2"]);
        assert_eq!((cast.roles[1].focus.as_str(), cast.question.as_str()), ("heals", "Who eats first?"));
    }

    #[test]
    fn missing_roles_are_filled_with_standard_ones() {
        let mut cast = cast();
        assert!(cast.take_from_moderator(r#"{"roles": [{"name": "Cook"}, 7]}"#));
        assert_eq!(cast.names(), ["Cook", "Sceptic", "Outsider"]);
        assert!(!cast.take_from_moderator("Note: I would rather not."));
        assert_eq!(cast.names(), ["Practitioner", "Sceptic", "Outsider"]);
    }

    #[test]
    fn a_recast_keeps_what_the_user_wrote() {
        let mut cast = cast();
        let edited = cast.as_text().replace("Sceptic", "Judge").replace("Question: ", "Question: Mine. ");
        cast.take_from_user(&edited);
        cast.take_from_moderator(r#"{"roles": ["judge", "Cook", "Vet"], "question": "Theirs?"}"#);
        assert_eq!(cast.names(), ["Cook", "Judge", "Vet"]);
        assert!(cast.question.starts_with("Mine."));
    }

    #[test]
    fn an_unchanged_edit_changes_nothing() {
        let mut cast = cast();
        let before = cast.as_text();
        assert!(cast.take_from_user(&before.replace('\n', "\r\n\r\n")).is_empty());
        assert_eq!(cast.as_text(), before);
    }
}
