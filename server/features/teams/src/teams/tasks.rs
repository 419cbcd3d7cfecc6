//! A team's tasks. Each depends only on earlier ones, so there is never a cycle.

use anyhow::{Context, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::team::{LEAD, Team};

const MAX_TASKS: usize = 1_000;
const MAX_TITLE_BYTES: usize = 200;
/// Of each result that a task builds on.
const TOLD_BYTES: usize = 8_000;

/// Models write it as a number or as text.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[schemars(inline)]
pub(super) struct TaskId(pub(super) usize);

impl<'de> Deserialize<'de> for TaskId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let number = text.trim().trim_start_matches("task-").parse();
        number.map(Self).map_err(|_| serde::de::Error::custom("a task's id is its number"))
    }
}

impl std::fmt::Display for TaskId {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
pub(super) struct NewTask {
    pub(super) title: String,
    /// All that a teammate needs to do it.
    #[serde(default)]
    description: String,
    /// The ids of tasks that must be complete first.
    #[serde(default)]
    depends_on: Vec<TaskId>,
    /// The only teammate that may take it.
    assignee: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Task {
    pub(super) title: String,
    description: String,
    depends_on: Vec<TaskId>,
    /// Whom it is kept for or, once it has been claimed, who has it.
    pub(super) assignee: Option<String>,
    pub(super) status: Status,
    pub(super) result: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Status {
    Open,
    Claimed,
    Completed,
}

impl Team {
    fn task(&self, id: TaskId) -> anyhow::Result<&Task> {
        id.0.checked_sub(1).and_then(|index| self.tasks.get(index)).with_context(|| format!("there is no task {id}"))
    }

    fn task_mut(&mut self, id: TaskId) -> anyhow::Result<&mut Task> {
        self.task(id)?;
        Ok(&mut self.tasks[id.0 - 1])
    }

    fn find(&self, suits: impl Fn(&Task) -> bool) -> Option<TaskId> {
        self.tasks.iter().position(suits).map(|index| TaskId(index + 1))
    }

    fn awaited_by(&self, task: &Task) -> Vec<String> {
        let is_open = |id: &&TaskId| self.task(**id).is_ok_and(|task| task.status != Status::Completed);
        task.depends_on.iter().filter(is_open).map(TaskId::to_string).collect()
    }

    /// The assignee need not have been spawned yet.
    pub(super) fn add_task(
        &mut self,
        NewTask { title, description, depends_on, assignee }: NewTask,
    ) -> anyhow::Result<TaskId> {
        let title = title.split_whitespace().collect::<Vec<_>>().join(" ");
        ensure!(
            (1..=MAX_TITLE_BYTES).contains(&title.len()),
            "a task needs a title, of at most {MAX_TITLE_BYTES} bytes"
        );
        ensure!(self.tasks.len() < MAX_TASKS, "a team has at most {MAX_TASKS} tasks");
        depends_on
            .iter()
            .try_for_each(|id| self.task(*id).map(drop))
            .context("a task can depend only on earlier ones")?;
        let assignee = assignee.filter(|name| !name.is_empty());
        self.tasks.push(Task { title, description, depends_on, assignee, status: Status::Open, result: String::new() });
        Ok(TaskId(self.tasks.len()))
    }

    pub(super) fn held_by(&self, name: &str) -> Option<TaskId> {
        self.find(|task| task.status == Status::Claimed && task.assignee.as_deref() == Some(name))
    }

    /// Its own come before those that anybody may take.
    pub(super) fn ready_for(&self, name: &str) -> Option<TaskId> {
        let kept_for = |who| {
            self.find(|task| {
                task.status == Status::Open && task.assignee.as_deref() == who && self.awaited_by(task).is_empty()
            })
        };
        kept_for(Some(name)).or_else(|| kept_for(None))
    }

    /// `None` if nothing is ready. Claiming again gives the task that is held.
    pub(super) fn claim(&mut self, name: &str, wanted: Option<TaskId>) -> anyhow::Result<Option<TaskId>> {
        if let Some(held) = self.held_by(name) {
            ensure!(wanted.is_none_or(|wanted| wanted == held), "complete task {held} first");
            return Ok(Some(held));
        }
        let Some(id) = wanted.or_else(|| self.ready_for(name)) else { return Ok(None) };
        let task = self.task(id)?;
        let is_free = task.status == Status::Open && task.assignee.as_ref().is_none_or(|assignee| assignee == name);
        ensure!(is_free && self.awaited_by(task).is_empty(), "task {id} is {}", self.status_of(task));
        let task = self.task_mut(id)?;
        (task.status, task.assignee) = (Status::Claimed, Some(name.to_owned()));
        if let Ok(member) = self.member(name) {
            member.is_behind = true;
        }
        Ok(Some(id))
    }

    /// The task that `name` may complete: the one that it holds or, for the lead, any that nobody else does.
    pub(super) fn completable(&self, name: &str, id: Option<TaskId>) -> anyhow::Result<TaskId> {
        let id = id.or(self.held_by(name)).context("you hold no task")?;
        match self.task(id)? {
            _ if self.held_by(name) == Some(id) => Ok(id),
            task if task.status == Status::Open && name == LEAD => Ok(id),
            task if task.status == Status::Open => bail!("claim task {id} first"),
            task => bail!("task {id} is {}", self.status_of(task)),
        }
    }

    pub(super) fn complete(&mut self, name: &str, id: TaskId, result: String) -> anyhow::Result<()> {
        self.completable(name, Some(id))?;
        let task = self.task_mut(id)?;
        (task.status, task.assignee, task.result) = (Status::Completed, Some(name.to_owned()), result);
        self.chatter = 0;
        Ok(())
    }

    /// Nobody takes it again until the lead has assigned it.
    pub(super) fn hand_back(&mut self, id: TaskId, result: String) -> anyhow::Result<()> {
        let task = self.task_mut(id)?;
        (task.status, task.assignee, task.result) = (Status::Open, Some(LEAD.to_owned()), result);
        Ok(())
    }

    pub(super) fn release(&mut self, name: &str) -> Option<TaskId> {
        let id = self.held_by(name)?;
        let task = self.task_mut(id).ok()?;
        (task.status, task.assignee) = (Status::Open, None);
        Some(id)
    }

    /// A task that is held cannot be given away, since its holder has unmerged work on it.
    pub(super) fn assign(&mut self, id: TaskId, to: &str) -> anyhow::Result<()> {
        self.member(to)?;
        let task = self.task(id)?;
        ensure!(task.status != Status::Completed, "task {id} is {}", self.status_of(task));
        ensure!(task.status == Status::Open, "task {id} is {}; shutting that one down frees it", self.status_of(task));
        self.task_mut(id)?.assignee = Some(to.to_owned());
        Ok(())
    }

    pub(super) fn status_of(&self, task: &Task) -> String {
        match (task.status, &task.assignee, &self.awaited_by(task)[..]) {
            (Status::Completed, Some(name), _) => format!("completed by {name}"),
            (Status::Claimed, Some(name), _) => format!("with {name}"),
            (_, Some(name), []) => format!("kept for {name}"),
            (_, None, []) => "ready".to_owned(),
            (_, _, awaited) => format!("waiting for {}", awaited.join(", ")),
        }
    }

    /// With the results that it builds on.
    pub(super) fn in_full(&self, id: TaskId) -> anyhow::Result<String> {
        let task = self.task(id)?;
        let mut parts = vec![format!("Task {id}, {}: {}", self.status_of(task), task.title), task.description.clone()];
        for earlier in &task.depends_on {
            let Task { title, result, .. } = self.task(*earlier)?;
            parts.push(format!(
                "It builds on task {earlier}, {title}: {}",
                &result[..result.floor_char_boundary(TOLD_BYTES)]
            ));
        }
        parts.extend((!task.result.is_empty()).then(|| format!("Result: {}", task.result)));
        parts.retain(|part| !part.trim().is_empty());
        Ok(parts.join("\n"))
    }
}

#[cfg(test)]
mod tests {
    use super::{super::team::tests::team_of, *};

    #[test]
    fn a_task_waits_for_those_before_it_and_has_one_holder() {
        let mut team = team_of(&["a", "b"]);
        let mut add = |depends_on: &[usize], assignee: Option<&str>| {
            let depends_on = depends_on.iter().copied().map(TaskId).collect();
            team.add_task(NewTask {
                title: "t".into(),
                depends_on,
                assignee: assignee.map(str::to_owned),
                ..NewTask::default()
            })
            .is_ok()
        };
        assert_eq!(
            [add(&[], None), add(&[1], None), add(&[3], None), add(&[0], None), add(&[], Some("a"))],
            [true, true, false, false, true]
        );
        let refusal = |result: anyhow::Result<Option<TaskId>>| result.unwrap_err().to_string();
        assert_eq!(refusal(team.claim("b", Some(TaskId(2)))), "task 2 is waiting for 1");
        assert_eq!(refusal(team.claim("b", Some(TaskId(3)))), "task 3 is kept for a");
        assert_eq!(["a", "b", "b"].map(|name| team.claim(name, None).unwrap().unwrap().0), [3, 1, 1]);
        assert!(
            team.complete("a", TaskId(1), String::new()).is_err()
                && team.complete(LEAD, TaskId(1), String::new()).is_err()
        );

        team.lose("b", "");
        assert!(team.complete("b", TaskId(1), String::new()).is_err());
        team.complete("a", TaskId(3), String::new()).unwrap();
        assert_eq!(team.claim("a", None).unwrap(), Some(TaskId(1)));
    }

    #[test]
    fn only_a_new_claim_leaves_a_copy_behind() {
        let mut team = team_of(&["a"]);
        team.add_task(NewTask { title: "t".into(), ..NewTask::default() }).unwrap();
        let mut claim = || {
            team.claim("a", None).unwrap();
            std::mem::take(&mut team.member("a").unwrap().is_behind)
        };
        assert_eq!([claim(), claim()], [true, false]);
    }
}
