//! GitLab's tools. A `number` is the one that the project shows, which the API calls `iid`.

use super::operation::Operation as Row;

const MADE: &str = "iid state web_url";
const NOTE: &str = "author.username created_at position.new_path body";
const JOB: &str = "id name stage status failure_reason duration web_url";

#[rustfmt::skip]
pub(super) const OPERATIONS: &[Row] = &[
    Row("list_issues", "list issues.", "GET /projects/{repo}/issues",
        "state:opened|closed|all labels[] search", "iid state title author.username labels user_notes_count"),
    Row("get_issue", "read an issue. gitlab_list_issue_comments has its comments.", "GET /projects/{repo}/issues/{number}",
        "number#!", "iid state title author.username labels assignees.username created_at user_notes_count web_url description"),
    Row("create_issue", "open an issue. Labels have commas between them.", "POST /projects/{repo}/issues", "title! description labels", MADE),
    Row("update_issue", "change an issue.", "PUT /projects/{repo}/issues/{number}",
        "number#! title description labels state_event:close|reopen", MADE),
    Row("close_issue", "close an issue.", "PUT /projects/{repo}/issues/{number}", "number#! state_event=close", MADE),
    Row("list_issue_comments", "list the comments on an issue.", "GET /projects/{repo}/issues/{number}/notes", "number#! sort=asc", NOTE),
    Row("create_issue_comment", "comment on an issue.", "POST /projects/{repo}/issues/{number}/notes", "number#! body!", "id"),
    Row("list_prs", "list merge requests (pull requests).", "GET /projects/{repo}/merge_requests",
        "state:opened|closed|merged|all source_branch target_branch search", "iid state draft title author.username source_branch target_branch"),
    Row("get_pr", "read a merge request.", "GET /projects/{repo}/merge_requests/{number}", "number#!",
        "iid state draft detailed_merge_status title author.username source_branch target_branch sha head_pipeline.id web_url description"),
    Row("list_pr_diffs", "read a merge request's diff, by file.", "GET /projects/{repo}/merge_requests/{number}/diffs",
        "number#!", "new_path new_file deleted_file diff"),
    Row("create_pr", "open a merge request from a branch that is pushed.", "POST /projects/{repo}/merge_requests",
        "title! source_branch! target_branch! description", MADE),
    Row("merge_pr", "merge a merge request. With `sha`, only if that is still its head.", "PUT /projects/{repo}/merge_requests/{number}/merge",
        "number#! squash? sha", MADE),
    Row("close_pr", "close a merge request without merging it.", "PUT /projects/{repo}/merge_requests/{number}", "number#! state_event=close", MADE),
    Row("approve_pr", "approve a merge request, as a review.", "POST /projects/{repo}/merge_requests/{number}/approve", "number#! sha", "state approvals_left"),
    Row("list_pr_comments", "list the comments and reviews on a merge request.", "GET /projects/{repo}/merge_requests/{number}/notes", "number#! sort=asc", NOTE),
    Row("create_pr_comment", "comment on a merge request.", "POST /projects/{repo}/merge_requests/{number}/notes", "number#! body!", "id"),
    Row("list_pipelines", "list CI pipelines.", "GET /projects/{repo}/pipelines", "ref status:running|success|failed", "id status ref created_at"),
    Row("get_pipeline", "read about a CI pipeline.", "GET /projects/{repo}/pipelines/{pipeline}",
        "pipeline#!", "id status ref sha created_at duration yaml_errors web_url"),
    Row("list_jobs", "list a CI pipeline's jobs.", "GET /projects/{repo}/pipelines/{pipeline}/jobs", "pipeline#!", "id name stage status failure_reason"),
    Row("get_job", "read about a CI job.", "GET /projects/{repo}/jobs/{job}", "job#!", JOB),
    Row("get_job_log", "read a CI job's log.", "GET /projects/{repo}/jobs/{job}/trace", "job#!", "log"),
    Row("retry_job", "run a CI job again.", "POST /projects/{repo}/jobs/{job}/retry", "job#!", JOB),
    Row("cancel_job", "cancel a CI job.", "POST /projects/{repo}/jobs/{job}/cancel", "job#!", JOB),
    Row("list_projects", "list the user's projects.", "GET /projects", "search membership=true", "path_with_namespace visibility description"),
    Row("get_project", "read about a project.", "GET /projects/{repo}",
        "", "path_with_namespace default_branch visibility open_issues_count web_url description"),
];
