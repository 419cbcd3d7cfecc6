//! Keys as people write them, such as `Ctrl+R`.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

const MODIFIERS: [(&str, KeyModifiers); 3] =
    [("Ctrl", KeyModifiers::CONTROL), ("Alt", KeyModifiers::ALT), ("Shift", KeyModifiers::SHIFT)];

const NAMED: [(&str, KeyCode); 14] = [
    ("Enter", KeyCode::Enter),
    ("Esc", KeyCode::Esc),
    ("Tab", KeyCode::Tab),
    ("Space", KeyCode::Char(' ')),
    ("Backspace", KeyCode::Backspace),
    ("Delete", KeyCode::Delete),
    ("Home", KeyCode::Home),
    ("End", KeyCode::End),
    ("PgUp", KeyCode::PageUp),
    ("PgDn", KeyCode::PageDown),
    ("Up", KeyCode::Up),
    ("Down", KeyCode::Down),
    ("Left", KeyCode::Left),
    ("Right", KeyCode::Right),
];

pub(crate) fn of(key: KeyEvent) -> String {
    let (code, modifiers) = match key.code {
        KeyCode::BackTab => (KeyCode::Tab, key.modifiers | KeyModifiers::SHIFT),
        code => (code, key.modifiers),
    };
    let held = MODIFIERS.iter().filter(|(_, modifier)| modifiers.contains(*modifier));
    let name = NAMED.iter().find(|(_, named)| *named == code);
    let name = name.map_or_else(|| code.to_string().to_uppercase(), |(name, _)| (*name).to_owned());
    held.map(|(name, _)| *name).chain([name.as_str()]).collect::<Vec<_>>().join("+")
}

pub(crate) fn parse(name: &str) -> Option<KeyEvent> {
    let mut parts = name.split('+');
    let last = parts.next_back()?.to_lowercase();
    let modifier = |part: &str| Some(MODIFIERS.iter().find(|(name, _)| name.eq_ignore_ascii_case(part))?.1);
    let named = NAMED.iter().find(|(name, _)| name.eq_ignore_ascii_case(&last)).map(|(_, code)| *code);
    let function = || last.strip_prefix('f')?.parse().ok().filter(|number| (1..=24).contains(number)).map(KeyCode::F);
    let code = named.or_else(function).or_else(|| last.parse().ok().map(KeyCode::Char))?;
    Some(KeyEvent::new(code, parts.map(modifier).collect::<Option<_>>()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_has_one_name_however_it_is_written() {
        for (written, name) in [("alt+CTRL+r", "Ctrl+Alt+R"), ("f2", "F2"), ("ctrl+space", "Ctrl+Space"), ("f", "F")] {
            assert_eq!(parse(written).map(of).as_deref(), Some(name));
        }
        assert_eq!(of(KeyCode::BackTab.into()), "Shift+Tab");
        assert_eq!(["", "ctrl+", "hyper+x", "f99", "ctrl+rr"].map(parse), [None; 5]);
    }
}
