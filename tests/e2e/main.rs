//! The end-to-end tests: the real binary, a throwaway home, and a scripted model on loopback.
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

mod support;

mod acp;
mod chats;
mod commands;
mod conformance;
mod conversation;
mod credentials;
mod editing;
mod everyday;
mod extending;
mod features;
mod file_tools;
mod generated;
mod helix;
mod hooks;
mod hosts;
mod index;
mod instructions;
mod language_servers;
mod limits;
mod lsp_agent;
mod lsp_transport;
mod mcp;
mod memory;
mod messages;
mod neovim;
mod permissions;
mod providers;
mod real_models;
mod recovery;
mod review;
mod run;
mod sandbox;
mod searching;
mod settings;
mod shell;
mod subagents;
mod terminal;
mod todos;
mod undo;
mod vscode;
mod window;
