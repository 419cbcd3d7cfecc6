//! GitHub's tools.

use super::operation::Operation as Row;

const MADE: &str = "number state html_url";

#[rustfmt::skip]
pub(super) const OPERATIONS: &[Row] = &[
    Row("list_issues", "list issues.", "GET /repos/{repo}/issues",
        "state:open|closed|all labels[] assignee creator", "number state title user.login labels.name comments"),
    Row("get_issue", "read an issue. github_list_comments has its comments.", "GET /repos/{repo}/issues/{number}",
        "number#!", "number state title user.login labels.name assignees.login created_at comments html_url body"),
    Row("create_issue", "open an issue.", "POST /repos/{repo}/issues", "title! body labels[] assignees[]", MADE),
    Row("update_issue", "change an issue.", "PATCH /repos/{repo}/issues/{number}",
        "number#! title body state:open|closed labels[] assignees[]", MADE),
    Row("close_issue", "close an issue.", "PATCH /repos/{repo}/issues/{number}",
        "number#! state_reason:completed|not_planned state=closed", MADE),
    Row("list_comments", "list the comments on an issue or a pull request.", "GET /repos/{repo}/issues/{number}/comments",
        "number#!", "user.login created_at body"),
    Row("create_comment", "comment on an issue or a pull request.", "POST /repos/{repo}/issues/{number}/comments",
        "number#! body!", "html_url"),
    Row("list_prs", "list pull requests.", "GET /repos/{repo}/pulls",
        "state:open|closed|all base head", "number state draft title user.login head.ref base.ref"),
    Row("get_pr", "read a pull request.", "GET /repos/{repo}/pulls/{number}", "number#!",
        "number state draft merged mergeable_state title user.login head.label base.ref changed_files comments review_comments html_url body"),
    Row("get_pr_diff", "read a pull request's diff.", "GET /repos/{repo}/pulls/{number}", "number#!", "diff"),
    Row("create_pr", "open a pull request from a branch that is pushed.", "POST /repos/{repo}/pulls",
        "title! head! base! body draft?", MADE),
    Row("merge_pr", "merge a pull request. With `sha`, only if that is still its head.", "PUT /repos/{repo}/pulls/{number}/merge",
        "number#! merge_method:merge|squash|rebase sha commit_title", "message sha"),
    Row("close_pr", "close a pull request without merging it.", "PATCH /repos/{repo}/pulls/{number}", "number#! state=closed", MADE),
    Row("list_reviews", "list a pull request's reviews.", "GET /repos/{repo}/pulls/{number}/reviews",
        "number#!", "user.login state submitted_at body"),
    Row("list_review_comments", "list the review comments on a pull request's lines.", "GET /repos/{repo}/pulls/{number}/comments",
        "number#!", "user.login path line body"),
    Row("create_review", "review a pull request.", "POST /repos/{repo}/pulls/{number}/reviews",
        "number#! event!:COMMENT|APPROVE|REQUEST_CHANGES body", "state html_url"),
    Row("list_pipelines", "list the runs of Actions workflows (CI pipelines).", "GET /repos/{repo}/actions/runs",
        "branch status:queued|in_progress|success|failure", "workflow_runs* id name status conclusion head_branch created_at display_title"),
    Row("list_jobs", "list the jobs of a workflow run.", "GET /repos/{repo}/actions/runs/{pipeline}/jobs",
        "pipeline#!", "jobs* id name status conclusion"),
    Row("get_job_log", "read a CI job's log.", "GET /repos/{repo}/actions/jobs/{job}/logs", "job#!", "log"),
    Row("retry_job", "run a CI job again.", "POST /repos/{repo}/actions/jobs/{job}/rerun", "job#!", ""),
    Row("cancel_pipeline", "cancel a workflow run.", "POST /repos/{repo}/actions/runs/{pipeline}/cancel", "pipeline#!", ""),
    Row("list_projects", "list the user's repositories.", "GET /user/repos", "sort=updated", "full_name private description"),
    Row("get_project", "read about a repository.", "GET /repos/{repo}",
        "", "full_name default_branch visibility language open_issues_count html_url description"),
];
