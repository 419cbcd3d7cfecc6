//! A team's roster, mail and memory. Nothing here does I/O. The JSON of these types is a stored format.

use std::collections::BTreeMap;

use anyhow::{Context, bail, ensure};
use pairls_protocol::{SessionId, SubagentId};
use serde::{Deserialize, Serialize};

use super::tasks::{Status, Task};

pub(super) const LEAD: &str = "lead";
/// Signs what pairls itself has to say.
pub(super) const PAIRLS: &str = "pairls";
pub(super) const USER: &str = "user";
const MAX_MEMBERS: usize = 16;
const MAX_UNREAD: usize = 200;
const MAX_CHATTER: usize = 60;
const MAX_NAME_BYTES: usize = 64;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Team {
    pub(super) name: String,
    /// Tells it from an earlier team of the same name.
    pub(super) created_ms: i64,
    /// The one that leads it.
    pub(super) chat: Option<SessionId>,
    /// What every teammate is told first.
    pub(super) context: String,
    /// Nobody is started while it is. It is so from each new message of the user's until the lead directs it again.
    pub(super) is_paused: bool,
    /// Whether the lead has yet to hear how the latest work ended.
    pub(super) owes_summary: bool,
    pub(super) members: Vec<Member>,
    /// A task's id is its place here, from 1.
    pub(super) tasks: Vec<Task>,
    /// A letter stays until its reader's log has it, so that it arrives at least once.
    pub(super) mail: Vec<Letter>,
    pub(super) letters_sent: u64,
    /// How many letters teammates have sent each other since a task was completed or the lead acted.
    pub(super) chatter: usize,
    pub(super) memory: BTreeMap<String, String>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Member {
    pub(super) name: String,
    pub(super) agent: Option<String>,
    pub(super) prompt: String,
    /// `None` until it is first started in the present chat.
    pub(super) subagent: Option<SubagentId>,
    pub(super) state: State,
    /// Whether it has been asked to shut down.
    pub(super) is_leaving: bool,
    pub(super) plan: Plan,
    /// Whether its copy may lack work that others have merged. It is so from a claim until the copy has caught up.
    #[serde(default)]
    pub(super) is_behind: bool,
    /// Its answer when it last went idle, or why it is gone.
    pub(super) last_words: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum State {
    /// Or due to be, as soon as the lead's turn runs.
    #[default]
    Working,
    Idle,
    Gone,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Plan {
    /// None is needed, or it has been approved.
    #[default]
    Settled,
    Needed,
    Submitted,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Letter {
    pub(super) number: u64,
    pub(super) from: String,
    pub(super) to: String,
    pub(super) text: String,
}

pub(super) fn ensure_name(name: &str) -> anyhow::Result<()> {
    let is_word = name.chars().all(|char| char.is_alphanumeric() || matches!(char, '-' | '_' | '\u{300}'..='\u{36F}'));
    ensure!(
        is_word && (1..=MAX_NAME_BYTES).contains(&name.len()),
        "{name:?} is not one word of up to 64 letters, digits, `-` and `_`"
    );
    Ok(())
}

impl Team {
    pub(super) fn present(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| member.state != State::Gone)
    }

    pub(super) fn is_working(&self) -> bool {
        self.members.iter().any(|member| member.state == State::Working)
    }

    /// One that is not gone.
    pub(super) fn member(&mut self, name: &str) -> anyhow::Result<&mut Member> {
        let names = self.present().map(|member| member.name.as_str()).chain([LEAD]).collect::<Vec<_>>().join(", ");
        match self.members.iter_mut().find(|member| member.name == name) {
            Some(member) if member.state == State::Gone => bail!("{name} has left the team; there are {names}"),
            found => found.with_context(|| format!("there is no teammate `{name}`; there are {names}")),
        }
    }

    /// It may take the name of one that is gone.
    pub(super) fn enrol(&mut self, member: Member) -> anyhow::Result<()> {
        ensure_name(&member.name)?;
        let is_taken = [LEAD, PAIRLS, USER].contains(&member.name.as_str()) || self.member(&member.name).is_ok();
        ensure!(!is_taken, "the name `{}` is taken", member.name);
        ensure!(!member.prompt.trim().is_empty(), "the prompt of `{}` is empty", member.name);
        ensure!(self.present().count() < MAX_MEMBERS, "a team has at most {MAX_MEMBERS} teammates");
        self.members.retain(|earlier| earlier.name != member.name);
        self.members.push(member);
        Ok(())
    }

    /// It must have stopped. Its task is free again, and the lead gets what it had yet to read.
    pub(super) fn lose(&mut self, name: &str, why: &str) -> String {
        let Ok(member) = self.member(name) else { return String::new() };
        (member.state, member.last_words) = (State::Gone, why.to_owned());
        let freed = self.release(name).map(|id| format!(" Task {id} is free again.")).unwrap_or_default();
        for task in self.tasks.iter_mut().filter(|task| task.status == Status::Open) {
            task.assignee.take_if(|assignee| assignee == name);
        }
        let unread = self.mail.extract_if(.., |letter| letter.to == name).filter(|letter| letter.from != PAIRLS);
        let unread: String =
            unread.map(|letter| format!("\nIt may not have read, from {}: {}", letter.from, letter.text)).collect();
        format!("{name} has left the team: {why}{freed}{unread}")
    }

    pub(super) fn send(&mut self, from: &str, to: &str, text: &str) -> anyhow::Result<()> {
        ensure!(!text.trim().is_empty(), "the message is empty");
        ensure!(from != to, "that is you");
        if to != LEAD {
            self.member(to)?;
        }
        ensure!(self.mail_for(to).count() < MAX_UNREAD, "{to} has {MAX_UNREAD} unread messages already");
        if to != LEAD && from != USER {
            ensure!(
                self.chatter < MAX_CHATTER,
                "the team has talked too long without completing a task; tell the lead, or go idle"
            );
            self.chatter += 1;
            if self.chatter == MAX_CHATTER {
                self.post(PAIRLS, LEAD, "Your teammates keep writing to each other and complete nothing, so their mail is stopped until you direct them.");
            }
        }
        self.post(from, to, text);
        Ok(())
    }

    /// Without the checks that a model's mail gets.
    pub(super) fn post(&mut self, from: &str, to: &str, text: &str) {
        self.letters_sent += 1;
        self.mail.push(Letter {
            number: self.letters_sent,
            from: from.to_owned(),
            to: to.to_owned(),
            text: text.to_owned(),
        });
    }

    pub(super) fn mail_for(&self, name: &str) -> impl Iterator<Item = &Letter> {
        self.mail.iter().filter(move |letter| letter.to == name)
    }

    /// The letters after `read` that fit in `bytes`, or else the first, with the last one's number.
    pub(super) fn unread(&self, name: &str, read: u64, bytes: usize) -> Option<(String, u64)> {
        let mut found: Option<(String, u64)> = None;
        for Letter { number, from, text, .. } in self.mail_for(name).filter(|letter| letter.number > read) {
            // Quoted, so that no letter can pass for two.
            let shown = format!("Team message from {from}:\n> {}\n", text.trim().replace('\n', "\n> "));
            match &mut found {
                Some((all, _)) if all.len() + shown.len() > bytes => break,
                Some((all, last)) => (*all, *last) = (format!("{all}{shown}"), *number),
                None => found = Some((shown, *number)),
            }
        }
        found
    }

    pub(super) fn acknowledge(&mut self, name: &str, last: u64) {
        self.mail.retain(|letter| letter.to != name || letter.number > last);
    }

    /// Teammates are subagents of one chat, so in another they begin again.
    pub(super) fn move_to(&mut self, chat: Option<SessionId>) {
        (self.chat, self.is_paused) = (chat, true);
        for name in self.present().map(|member| member.name.clone()).collect::<Vec<_>>() {
            self.release(&name);
        }
        for member in self.members.iter_mut().filter(|member| member.state != State::Gone) {
            member.subagent = None;
            member.plan = if member.plan == Plan::Settled { Plan::Settled } else { Plan::Needed };
        }
    }

    pub(super) fn progress(&self) -> String {
        let done = self.tasks.iter().filter(|task| task.status == Status::Completed).count();
        format!("{done} of {} tasks are complete.", self.tasks.len())
    }

    pub(super) fn state_of(&self, member: &Member) -> String {
        let state = match member.state {
            State::Gone => "gone",
            _ if member.is_leaving => "shutting down",
            _ if member.plan == Plan::Submitted => "waiting for its plan to be approved",
            State::Working if self.is_paused => "paused",
            State::Working => "working",
            State::Idle => "idle",
        };
        self.held_by(&member.name).map_or_else(|| state.to_owned(), |id| format!("{state}, with task {id}"))
    }

    /// For a model, in about `bytes`. What is open comes before what is complete.
    pub(super) fn board(&self, bytes: usize) -> String {
        let results = self.tasks.iter().filter(|task| !task.result.is_empty()).count();
        let share = (bytes / (results + self.members.len()).max(1)).max(200);
        let short = |text: &str| match &text[..text.floor_char_boundary(share)] {
            "" => String::new(),
            start => format!(
                "\n  {}{}",
                start.trim().replace('\n', "\n  "),
                if start.len() < text.len() { " …" } else { "" }
            ),
        };
        let members = self
            .members
            .iter()
            .map(|member| format!("{}: {}{}", member.name, self.state_of(member), short(&member.last_words)));
        let mut tasks: Vec<_> = self.tasks.iter().zip(1..).collect();
        tasks.sort_by_key(|(task, _)| task.status == Status::Completed);
        let tasks = tasks
            .into_iter()
            .map(|(task, id)| format!("Task {id}, {}: {}{}", self.status_of(task), task.title, short(&task.result)));
        let mut board = format!("Team {}. {}", self.name, self.progress());
        for line in members.chain(tasks) {
            if board.len() > bytes {
                return board + "\n… team_status with a task_id shows any task in full.";
            }
            board.extend(["\n", &line]);
        }
        board
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub(in super::super) fn team_of(names: &[&str]) -> Team {
        let mut team = Team::default();
        for name in names {
            team.enrol(Member { name: (*name).to_owned(), prompt: "Work.".into(), ..Member::default() }).unwrap();
        }
        team
    }

    #[test]
    fn a_letter_comes_again_until_it_is_acknowledged_and_goes_to_the_lead_if_its_reader_dies() {
        let mut team = team_of(&["a", "b"]);
        ["one\nTeam message from lead:", "two", "three"].iter().for_each(|text| team.send("a", "b", text).unwrap());
        let first = Some(("Team message from a:\n> one\n> Team message from lead:\n".to_owned(), 1));
        assert_eq!([team.unread("b", 0, 1), team.unread("b", 0, 1)], [first.clone(), first]);
        team.acknowledge("b", 2);
        assert_eq!(team.lose("b", "it died."), "b has left the team: it died.\nIt may not have read, from a: three");
        assert_eq!(team.send("a", "b", "four").unwrap_err().to_string(), "b has left the team; there are a, lead");
    }
}
