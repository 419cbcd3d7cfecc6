//! The code index in the editor: the project's symbols, and on request those of a document.

use lsp_types::{Location, Position, Range, SymbolInformation, SymbolKind as LspKind, TextDocumentPositionParams, Url};
use pairls_config::{Setting, Untrusted};
use pairls_protocol::index::{FindReferences, FindSymbols, GetOutline, NameUsage, Spot, Symbol, SymbolKind};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::connection::Connection;

const MAX_SYMBOLS: usize = 50;
const MAX_REFERENCES: usize = 500;

/// Whether the code index also answers an editor's requests for a document's symbols, definitions and references.
/// It matches by name only, so this is for languages that have no server of their own.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(crate) struct InDocuments(pub(crate) bool);

impl Setting for InDocuments {
    const KEY: &str = "codeindex_in_documents";
    const UNTRUSTED: Untrusted = Untrusted::Anything;
}

impl Connection {
    // An editor asks at each keystroke, so a failure here is no answer rather than a message.
    pub(crate) async fn workspace_symbols(&self, name: String) -> Option<Vec<SymbolInformation>> {
        let symbols = self.engine.request(FindSymbols { name, limit: MAX_SYMBOLS }).await.ok()?;
        Some(
            symbols
                .into_iter()
                .filter_map(|symbol| Some(information(self.location(&symbol.path, symbol.spot, &symbol.name)?, symbol)))
                .collect(),
        )
    }

    pub(crate) async fn document_symbols(&self, uri: &Url) -> Option<Vec<SymbolInformation>> {
        let path = self.documents.open_path(uri)?;
        let symbols = self.engine.request(GetOutline { path: path.to_str()?.to_owned() }).await.ok()?;
        let text = self.documents.buffers().snapshot(&path)?.text;
        let whole = |symbol: Symbol| {
            let range = Range::new(
                Position::new(symbol.first_line as u32 - 1, 0),
                self.documents.line_end(&text, symbol.last_line as u32 - 1),
            );
            information(Location::new(uri.clone(), range), symbol)
        };
        Some(symbols.into_iter().map(whole).collect())
    }

    pub(crate) async fn definitions(&self, at: &TextDocumentPositionParams) -> Option<Vec<Location>> {
        let (name, here) = (self.name_at(at)?, &at.text_document.uri);
        let symbols = self.engine.request(FindSymbols { name: name.clone(), limit: MAX_SYMBOLS }).await.ok()?;
        let exact = symbols.iter().filter(|symbol| symbol.name == name);
        let mut locations: Vec<_> =
            exact.filter_map(|symbol| self.location(&symbol.path, symbol.spot, &name)).collect();
        locations.sort_by_key(|location| location.uri != *here);
        Some(locations)
    }

    pub(crate) async fn references(
        &self,
        at: &TextDocumentPositionParams,
        with_definitions: bool,
    ) -> Option<Vec<Location>> {
        let name = self.name_at(at)?;
        let references =
            self.engine.request(FindReferences { name: name.clone(), limit: MAX_REFERENCES }).await.ok()?;
        let wanted = references.iter().filter(|reference| with_definitions || reference.usage != NameUsage::Definition);
        Some(wanted.filter_map(|reference| self.location(&reference.path, reference.spot, &name)).collect())
    }

    fn name_at(&self, at: &TextDocumentPositionParams) -> Option<String> {
        let text = self.documents.buffers().snapshot(&self.documents.open_path(&at.text_document.uri)?)?.text;
        let (cursor, is_name) = (text.byte_to_char(self.documents.offset(&text, at.position)), |char: &char| {
            char.is_alphanumeric() || *char == '_'
        });
        let start = cursor - text.chars_at(cursor).reversed().take_while(is_name).count();
        Some(text.chars_at(start).take_while(is_name).collect::<String>()).filter(|name| !name.is_empty())
    }

    fn location(&self, path: &str, Spot { line, column, utf16_column }: Spot, name: &str) -> Option<Location> {
        let is_utf8 = self.documents.encoding() == lsp_types::PositionEncodingKind::UTF8;
        let (start, length) = if is_utf8 { (column, name.len()) } else { (utf16_column, name.encode_utf16().count()) };
        let [start, end] = [start, start + length].map(|column| Position::new(line as u32 - 1, column as u32));
        Some(Location::new(self.documents.uri(&self.engine.workspace().root().join(path))?, Range::new(start, end)))
    }
}

#[expect(deprecated, reason = "the field must be given")]
fn information(location: Location, Symbol { name, kind, owner, .. }: Symbol) -> SymbolInformation {
    let kind = match kind {
        SymbolKind::Class => LspKind::CLASS,
        SymbolKind::Struct => LspKind::STRUCT,
        SymbolKind::Enum => LspKind::ENUM,
        SymbolKind::Interface => LspKind::INTERFACE,
        SymbolKind::Type => LspKind::TYPE_PARAMETER,
        SymbolKind::Function | SymbolKind::Macro => LspKind::FUNCTION,
        SymbolKind::Method => LspKind::METHOD,
        SymbolKind::Resource => LspKind::OBJECT,
        SymbolKind::Target => LspKind::PACKAGE,
        SymbolKind::Module => LspKind::MODULE,
        SymbolKind::Constant => LspKind::CONSTANT,
        SymbolKind::Variant => LspKind::ENUM_MEMBER,
        SymbolKind::Variable => LspKind::VARIABLE,
        SymbolKind::Field => LspKind::FIELD,
    };
    SymbolInformation { name, kind, tags: None, deprecated: None, location, container_name: owner }
}
