//! Notebooks are read, searched and changed by cell, and stay valid.

use crate::support::*;

const DOT: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

fn project() -> Home {
    let printed = json!({ "output_type": "stream", "name": "stdout", "text": (0..500).map(|row| format!("row {row}\n")).collect::<Value>() });
    let plot = json!({ "output_type": "display_data", "metadata": {}, "data": { "image/png": DOT } });
    let cell = |id, source, outputs| json!({ "cell_type": "code", "execution_count": 1, "id": id, "metadata": {}, "outputs": outputs, "source": [source] });
    let cells = [cell("first", "size = 1", json!([printed, plot])), cell("second", "print(\"done\")", json!([]))];
    Home::new([(
        "n.ipynb",
        &format!("{:#}", json!({ "cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5 })),
    )])
}

#[test]
fn a_notebook_is_read_mentioned_and_searched_by_cell() {
    let home = project();
    home.turn_with(&["Explain @n.ipynb"], [read("n.ipynb"), call("grep", json!({ "pattern": "print\\(\"" }))]);
    let results = home.model.results();
    assert_each_has(&results, &["#> [481 lines are left out]", "n.ipynb:25:[cell 2] print(\"done\")"]);
    assert_has(&results[0], "25|print(\"done\")");
    assert_has(said_by("user", &home.model.requests()[0]).concat(), "# %% cell 2: code");
    assert_has(home.model.last_request(), "data:image/png;base64");
}

#[test]
fn oracles_agree_that_every_way_of_changing_it_leaves_one_that_jupyter_opens() {
    let home = project();
    let patch = "*** Begin Patch\n*** Update File: n.ipynb\n@@\n-print(\"done\")\n+print(\"ok\")\n*** End Patch";
    let results = home.turn([
        edit("n.ipynb", "size = 1", "size = \"big\"\nshape = 2"),
        call("apply_patch", json!({ "patch": patch })),
        call("NotebookEdit", json!({ "notebook_path": "n.ipynb", "cell_id": "first", "edit_mode": "insert", "cell_type": "markdown", "new_source": "# Note" })),
        call("notebook_edit", json!({ "path": "new.ipynb", "action": "insert", "content": "x = 1" })),
        call("append", json!({ "path": "n.ipynb", "content": "x = 1" })),
        write("broken.ipynb", "{}"),
    ]);
    assert_each_has(&results, &["Edited", "Edited", "Edited", "Created", "could not open", "could not open"]);
    let cells = home.oracle("notebook", &["n.ipynb", "new.ipynb"]);
    assert_eq!(
        cells,
        "code 2 'size = \"big\"\\nshape = 2'\nmarkdown 0 '# Note'\ncode 0 'print(\"ok\")'\ncode 0 'x = 1'\n"
    );
}
