//! `{{NAME}}` in the prompts that people write.

use std::collections::HashMap;

use parking_lot::Mutex;

use crate::engine::Context;

#[derive(Default)]
struct Filled(Mutex<HashMap<String, String>>);

impl Context {
    /// A name that no feature knows is left as it is, and so is one in a variable's value.
    pub fn filled(&self, template: &str) -> String {
        let variables = || self.project().features.iter().flat_map(|feature| &feature.variables);
        let (mut pieces, mut values) = (template.split("{{"), HashMap::new());
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let known = piece
                .split_once("}}")
                .and_then(|(name, rest)| Some((variables().find(|(own, _)| *own == name.trim())?, rest)));
            match known {
                Some(((name, value), rest)) => {
                    text.extend([values.entry(name).or_insert_with(|| value(self)).as_str(), rest])
                }
                None => text.extend(["{{", piece]),
            }
        }
        text
    }

    /// As it was at this session's first use, so that a new file or a new day does not brief the model again.
    pub(crate) fn filled_once(&self, template: &str) -> String {
        let filled = self.session().state::<Filled>();
        filled.0.lock().entry(template.to_owned()).or_insert_with(|| self.filled(template)).clone()
    }
}
