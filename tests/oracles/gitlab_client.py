"""Has python-gitlab ask a server for what `tests/e2e/forges.rs` has pairls ask for, in the same order."""

import sys

import gitlab

client = gitlab.Gitlab(sys.argv[1])
project = client.projects.get("o/r", lazy=True)
issue, request = project.issues.get(7, lazy=True), project.mergerequests.get(7, lazy=True)
job = project.jobs.get(7, lazy=True)
page = {"per_page": 30, "get_all": False}

project.issues.list(state="all", labels=["a", "b"], search="s", **page)
project.issues.get(7)
project.issues.create({"title": "T", "description": "D", "labels": "a,b"})
project.issues.update(7, {"title": "T", "state_event": "reopen"})
project.issues.update(7, {"state_event": "close"})
issue.notes.list(sort="asc", **page)
issue.notes.create({"body": "B"})
project.mergerequests.list(state="merged", page=2, **page)
project.mergerequests.get(7)
# It has no method for this newer route.
client.http_list(f"{request.manager.path}/7/diffs", **page)
project.mergerequests.create({"title": "T", "source_branch": "t", "target_branch": "main", "description": "D"})
client.http_put(f"{request.manager.path}/7/merge", post_data={"squash": True, "sha": "abc"})
project.mergerequests.update(7, {"state_event": "close"})
request.approve(sha="abc")
request.notes.list(sort="asc", **page)
request.notes.create({"body": "B"})
project.pipelines.list(ref="main", **page)
project.pipelines.get(7)
project.pipelines.get(7, lazy=True).jobs.list(**page)
project.jobs.get(7)
job.trace()
job.retry()
job.cancel()
client.projects.list(search="s", membership=True, **page)
client.projects.get("o/r")
