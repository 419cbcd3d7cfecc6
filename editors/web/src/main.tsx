// Runs the panel as the page of `pairls serve`.

import { render } from "preact";
import { oncePerFrame } from "@pairls/panel/frames";
import { Page } from "./model/page";
import { App } from "./components/app";

const redraw = oncePerFrame(() => render(<App page={page} />, document.getElementById("panel")!));
const page = new Page(redraw);
redraw();
