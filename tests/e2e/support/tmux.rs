//! A real terminal, on a tmux server of the test's own.

use std::{process::Output, time::Instant};

use super::{DEADLINE, Home};

pub(crate) struct Tmux<'a> {
    home: &'a Home,
    socket: String,
}

impl<'a> Tmux<'a> {
    /// Runs a shell line in the project. The pane stays when that ends.
    pub(crate) fn start(home: &'a Home, (width, height): (u16, u16), line: &str) -> Self {
        let tmux = Self { home, socket: format!("{}/tmux-{}", home.root.display(), fastrand::u32(..)) };
        home.write(
            "../tmux.conf",
            "set -s escape-time 0\nset -g status off\nset -g remain-on-exit on\nset -g default-shell /bin/sh\n",
        );
        let (width, height) = (width.to_string(), height.to_string());
        tmux.run(&["-f", "../tmux.conf", "new-session", "-d", "-x", &width, "-y", &height, line]);
        tmux
    }

    #[track_caller]
    pub(crate) fn run(&self, arguments: &[&str]) -> String {
        let Output { status, stdout, stderr } =
            self.home.command("tmux").args(["-u", "-S", &self.socket]).args(arguments).output().unwrap();
        assert!(status.success(), "tmux {arguments:?}: {}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }

    /// tmux's names for keys, separated by spaces.
    pub(crate) fn press(&self, keys: &str) {
        keys.split(' ').for_each(|key| drop(self.run(&["send-keys", key])));
    }

    pub(crate) fn write(&self, text: &str) {
        self.run(&["send-keys", "-l", "--", text]);
    }

    pub(crate) fn enter(&self, line: &str) {
        self.write(line);
        self.press("Enter");
    }

    pub(crate) fn screen(&self) -> String {
        self.run(&["capture-pane", "-p"])
    }

    #[track_caller]
    pub(crate) fn until(&self, what: &str, holds: impl Fn(&str) -> bool) -> String {
        let started = Instant::now();
        loop {
            let screen = self.screen();
            if holds(&screen) {
                return screen;
            }
            assert!(started.elapsed() < DEADLINE, "gave up waiting for {what} on:\n{screen}");
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
    }

    #[track_caller]
    pub(crate) fn shows(&self, text: &str) -> String {
        self.until(text, |screen| screen.contains(text))
    }

    #[track_caller]
    pub(crate) fn hides(&self, text: &str) -> String {
        self.until(&format!("the end of {text}"), |screen| !screen.contains(text))
    }

    /// Keeps the screen with its colours, if `PAIRLS_SCREENS` names a folder for that.
    pub(crate) fn keep_picture(&self, name: &str) {
        if let Ok(folder) = std::env::var("PAIRLS_SCREENS") {
            std::fs::write(format!("{folder}/{name}.ansi"), self.run(&["capture-pane", "-p", "-e", "-N"])).unwrap();
        }
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        let _ = self.home.command("tmux").args(["-S", &self.socket, "kill-server"]).output();
    }
}
