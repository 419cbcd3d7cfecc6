// `pairls serve`, as a user starts and stops it.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { until } from "../vscode/support.mjs";

export class Server {
  port = "0";

  /** Takes the port that it had before. Without a token, it makes a new one. */
  async start(token) {
    const env = { ...process.env, PAIRLS_TOKEN: token };
    const child = spawn("pairls", ["serve", "--port", this.port], { env, stdio: ["ignore", "pipe", "inherit"] });
    process.on("exit", () => child.kill("SIGKILL"));
    this.child = child;
    this.exit = once(child, "exit");
    let printed = "";
    child.stdout.on("data", (text) => (printed += text));
    this.link = await until("the server prints its link", () => printed.match(/^(.*)\n/)?.[1]);
    const address = new URL(this.link);
    this.origin = address.origin;
    this.port = address.port;
    this.token = token ?? address.hash.replace("#token=", "");
  }

  /** As a crash would. */
  async stop() {
    this.child.kill("SIGKILL");
    await this.exit;
  }

  /** Acts as another client. */
  async request(method, params) {
    const headers = { Authorization: `Bearer ${this.token}`, "Content-Type": "application/json" };
    const body = JSON.stringify(params);
    const response = await fetch(`${this.origin}/rpc/${method}`, { method: "POST", headers, body });
    if (!response.ok) throw new Error(`${method} failed: ${await response.text()}`);
    return response.json();
  }
}
