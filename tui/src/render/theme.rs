//! The colours. Text and background stay the terminal's own, and the rest is from the 256 that every terminal has.

use ratatui::style::{Color, Modifier, Style};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Theme {
    pub(crate) accent: Style,
    pub(crate) dim: Style,
    pub(crate) border: Style,
    pub(crate) key: Style,
    pub(crate) good: Style,
    pub(crate) warning: Style,
    pub(crate) bad: Style,
    pub(crate) code: Style,
    pub(crate) keyword: Style,
    pub(crate) function: Style,
    /// The background of code and of the user's messages.
    pub(crate) surface: Style,
    pub(crate) selected: Style,
    /// A changed line, and the changed words in it.
    pub(crate) added: [Style; 2],
    pub(crate) removed: [Style; 2],
}

const fn fg(index: u8) -> Style {
    Style::new().fg(Color::Indexed(index))
}

const fn bg(index: u8) -> Style {
    Style::new().bg(Color::Indexed(index))
}

const fn with(modifier: Modifier) -> Style {
    Style::new().add_modifier(modifier)
}

impl Theme {
    pub(crate) const DARK: Self = Self {
        accent: fg(111),
        dim: fg(245),
        border: fg(240),
        key: fg(250).add_modifier(Modifier::BOLD),
        good: fg(114),
        warning: fg(215),
        bad: fg(210),
        code: fg(180),
        keyword: fg(176),
        function: fg(117),
        surface: bg(235),
        selected: bg(111).fg(Color::Indexed(16)),
        added: [fg(114), bg(22).fg(Color::Indexed(194))],
        removed: [fg(210), bg(52).fg(Color::Indexed(224))],
    };

    pub(crate) const LIGHT: Self = Self {
        accent: fg(26),
        dim: fg(242),
        border: fg(248),
        key: fg(238).add_modifier(Modifier::BOLD),
        good: fg(28),
        warning: fg(130),
        bad: fg(160),
        code: fg(94),
        keyword: fg(90),
        function: fg(25),
        surface: bg(255),
        selected: bg(26).fg(Color::Indexed(231)),
        added: [fg(28), bg(157).fg(Color::Indexed(22))],
        removed: [fg(160), bg(224).fg(Color::Indexed(88))],
    };

    /// For `NO_COLOR`.
    pub(crate) const PLAIN: Self = Self {
        accent: Style::new(),
        dim: with(Modifier::DIM),
        border: with(Modifier::DIM),
        key: with(Modifier::BOLD),
        good: Style::new(),
        warning: with(Modifier::BOLD),
        bad: with(Modifier::BOLD),
        code: with(Modifier::ITALIC),
        keyword: with(Modifier::BOLD),
        function: Style::new(),
        surface: Style::new(),
        selected: with(Modifier::REVERSED),
        added: [Style::new(), with(Modifier::REVERSED)],
        removed: [with(Modifier::DIM), with(Modifier::REVERSED)],
    };
}
