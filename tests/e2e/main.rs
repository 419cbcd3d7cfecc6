//! The end-to-end tests: the real binary, a throwaway home, and a scripted model on loopback.
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]
#![cfg_attr(not(target_os = "linux"), allow(unused, reason = "some tests run only on Linux"))]

mod auto;
mod chats;
mod commands;
mod completion;
mod cron;
mod editing;
mod fetching;
mod file_tools;
mod gateways;
mod http;
mod index;
mod instructions;
mod leaks;
mod losses;
mod lsp_agent;
mod lsp_transport;
mod memory;
mod messages;
mod research;
mod review;
mod roles;
mod run;
mod sandbox;
mod searching;
mod support;
mod systems;
mod todos;
mod undo;

// These drive Unix's programs, or lean on its signals and modes.
#[cfg(unix)]
mod accounts;
#[cfg(unix)]
mod acp;
#[cfg(unix)]
mod arguments;
#[cfg(unix)]
mod attachments;
#[cfg(unix)]
mod browser;
#[cfg(unix)]
mod bulk;
#[cfg(unix)]
mod conformance;
#[cfg(unix)]
mod conversation;
#[cfg(unix)]
mod copies;
#[cfg(unix)]
mod credentials;
#[cfg(unix)]
mod documents;
#[cfg(unix)]
mod everyday;
#[cfg(unix)]
mod extending;
#[cfg(unix)]
mod features;
#[cfg(unix)]
mod forges;
#[cfg(unix)]
mod formats;
#[cfg(unix)]
mod generated;
#[cfg(unix)]
mod git;
#[cfg(unix)]
mod helix;
#[cfg(unix)]
mod hooks;
#[cfg(unix)]
mod hosts;
#[cfg(unix)]
mod imports;
#[cfg(unix)]
mod language_servers;
#[cfg(unix)]
mod limits;
#[cfg(unix)]
mod mail;
#[cfg(unix)]
mod mcp;
#[cfg(unix)]
mod monorepo;
#[cfg(unix)]
mod neovim;
#[cfg(unix)]
mod notebooks;
#[cfg(unix)]
mod opencode;
#[cfg(unix)]
mod operating;
#[cfg(unix)]
mod permissions;
#[cfg(unix)]
mod providers;
#[cfg(unix)]
mod quick_edit;
#[cfg(unix)]
mod real_models;
#[cfg(unix)]
mod real_servers;
#[cfg(unix)]
mod recovery;
#[cfg(unix)]
mod scripts;
#[cfg(unix)]
mod settings;
#[cfg(unix)]
mod shell;
#[cfg(unix)]
mod subagents;
#[cfg(unix)]
mod swarm;
#[cfg(unix)]
mod teams;
#[cfg(unix)]
mod terminal;
#[cfg(unix)]
mod update;
#[cfg(unix)]
mod vendors;
#[cfg(unix)]
mod vscode;
#[cfg(unix)]
mod web;
#[cfg(unix)]
mod window;
