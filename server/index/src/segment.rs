//! The inverted index, on tantivy. A document is a chunk, and a file's chunks stand together in one segment.
//!
//! Scoring is ours, since it weighs whole files and their chunks in one pass over the postings.

use std::{
    ops::Range,
    sync::{Arc, LazyLock},
};

use tantivy::{
    DocId, IndexBuilder, InvertedIndexReader, SegmentReader, TantivyDocument, Term,
    directory::RamDirectory,
    schema::{self, FAST, INDEXED, IndexRecordOption, Schema, TextFieldIndexing, TextOptions},
};

use crate::{catalog::Key, role::Role};

/// Sets only the first size of the writer's table.
const ONE_FILE_MEMORY: usize = 1_000_000;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Field {
    Words,
    /// The words of the file's path.
    Path,
    /// The names that are defined, in lower case.
    Names,
    /// Those of types and functions, as they are written.
    MajorNames,
    NameWords,
    /// The last names of the modules that are imported.
    Imports,
}

const TEXT_FIELDS: [&str; 6] = ["words", "path", "names", "major_names", "name_words", "imports"];
const NUMBER_FIELDS: [&str; 5] = ["file", "version", "role", "line", "steps"];

pub(crate) static SCHEMA: LazyLock<Schema> = LazyLock::new(|| {
    let mut schema = Schema::builder();
    let indexing =
        TextFieldIndexing::default().set_tokenizer("whitespace").set_index_option(IndexRecordOption::WithFreqs);
    for name in TEXT_FIELDS {
        let indexing = indexing.clone().set_fieldnorms(name == "words");
        schema.add_text_field(name, TextOptions::default().set_indexing_options(indexing));
    }
    for name in NUMBER_FIELDS {
        schema.add_u64_field(
            name,
            if name == "file" { (FAST | INDEXED).into() } else { schema::NumericOptions::from(FAST) },
        );
    }
    schema.build()
});

fn field_at(index: usize) -> schema::Field {
    schema::Field::from_field_id(index as u32)
}

/// The term that all of a file's chunks have.
pub(crate) fn file_term(id: u64) -> Term {
    Term::from_field_u64(field_at(TEXT_FIELDS.len()), id)
}

pub(crate) struct Chunk {
    line: usize,
    /// The whole file's [`StoredFile::steps`] in its first chunk, and 0 in the others.
    pub(crate) steps: usize,
    /// Terms, each followed by a space.
    fields: [String; TEXT_FIELDS.len()],
}

impl Chunk {
    pub(crate) fn at_line(line: usize) -> Self {
        Self { line, steps: 0, fields: Default::default() }
    }

    pub(crate) fn field(&mut self, field: Field) -> &mut String {
        &mut self.fields[field as usize]
    }

    pub(crate) fn document(&self, key: Key, role: Role) -> TantivyDocument {
        let mut document = TantivyDocument::with_capacity(self.fields.iter().map(String::len).sum::<usize>() + 64);
        for (index, terms) in self.fields.iter().enumerate().filter(|(_, terms)| !terms.is_empty()) {
            document.add_text(field_at(index), terms);
        }
        for (index, number) in
            [key.id, key.version, role as u64, self.line as u64, self.steps as u64].into_iter().enumerate()
        {
            document.add_u64(field_at(TEXT_FIELDS.len() + index), number);
        }
        document
    }
}

pub(crate) struct Segment {
    reader: SegmentReader,
    fields: Vec<Arc<InvertedIndexReader>>,
    pub(crate) files: Vec<StoredFile>,
    /// For each chunk, its index in `files`.
    pub(crate) file_of: Vec<u32>,
    /// For each chunk, about how many terms it has.
    pub(crate) lengths: Vec<f32>,
}

pub(crate) struct StoredFile {
    pub(crate) key: Key,
    pub(crate) role: Role,
    pub(crate) is_deleted: bool,
    pub(crate) chunks: Range<usize>,
    pub(crate) length: f32,
    /// How many of its lines branch, loop or return.
    pub(crate) steps: f32,
}

impl Segment {
    pub(crate) fn open(reader: SegmentReader) -> tantivy::Result<Self> {
        let column = |name| reader.fast_fields().u64(name).map(|column| column.first_or_default_col(0));
        let (ids, versions, roles, lines) = (column("file")?, column("version")?, column("role")?, column("line")?);
        let steps = column("steps")?;
        let norms = reader.get_fieldnorms_reader(field_at(Field::Words as usize))?;
        let lengths: Vec<_> = (0..reader.max_doc()).map(|chunk| norms.fieldnorm(chunk) as f32).collect();
        let (mut files, mut file_of) = (Vec::<StoredFile>::new(), Vec::with_capacity(lengths.len()));
        for (chunk, length) in (0..).zip(&lengths) {
            match files.last_mut().filter(|_| lines.get_val(chunk) > 1) {
                Some(file) => (file.chunks.end, file.length) = (chunk as usize + 1, file.length + length),
                None => files.push(StoredFile {
                    key: Key { id: ids.get_val(chunk), version: versions.get_val(chunk) },
                    role: Role::ALL.get(roles.get_val(chunk) as usize).copied().unwrap_or(Role::Other),
                    is_deleted: reader.is_deleted(chunk),
                    chunks: chunk as usize..chunk as usize + 1,
                    length: *length,
                    steps: steps.get_val(chunk) as f32,
                }),
            }
            file_of.push(files.len() as u32 - 1);
        }
        let fields =
            (0..TEXT_FIELDS.len()).map(|index| reader.inverted_index(field_at(index))).collect::<Result<_, _>>()?;
        Ok(Self { reader, fields, files, file_of, lengths })
    }

    /// One file, in memory.
    pub(crate) fn of_file(key: Key, role: Role, chunks: &[Chunk]) -> tantivy::Result<Self> {
        let mut writer = IndexBuilder::new()
            .schema(SCHEMA.clone())
            .single_segment_index_writer(RamDirectory::create(), ONE_FILE_MEMORY)?;
        chunks.iter().try_for_each(|chunk| writer.add_document(chunk.document(key, role)))?;
        Self::open(SegmentReader::open(&writer.finalize()?.searchable_segments()?[0])?)
    }

    /// Whether `reader` holds just what this does.
    pub(crate) fn is(&self, reader: &SegmentReader) -> bool {
        (self.reader.segment_id(), self.reader.delete_opstamp()) == (reader.segment_id(), reader.delete_opstamp())
    }

    /// Visits the chunks that have a term, in their order, each with its count.
    pub(crate) fn postings(&self, field: Field, term: &str, mut visit: impl FnMut(usize, u32)) -> std::io::Result<()> {
        let index = &self.fields[field as usize];
        let Some(info) = index.terms().get(term)? else { return Ok(()) };
        let mut blocks = index.read_block_postings_from_terminfo(&info, IndexRecordOption::WithFreqs)?;
        while !blocks.docs().is_empty() {
            blocks.docs().iter().zip(blocks.freqs()).for_each(|(&chunk, &count)| visit(chunk as usize, count));
            blocks.advance();
        }
        Ok(())
    }

    /// How many chunks have a term, deleted ones included.
    pub(crate) fn spread(&self, field: Field, term: &str) -> std::io::Result<u32> {
        Ok(self.fields[field as usize].terms().get(term)?.map_or(0, |info| info.doc_freq))
    }

    pub(crate) fn terms_starting(&self, field: Field, prefix: &str, limit: usize) -> std::io::Result<Vec<String>> {
        let (mut stream, mut terms) =
            (self.fields[field as usize].terms().range().ge(prefix).into_stream()?, Vec::new());
        while terms.len() < limit && stream.advance() && stream.key().starts_with(prefix.as_bytes()) {
            terms.push(String::from_utf8_lossy(stream.key()).into_owned());
        }
        Ok(terms)
    }

    /// A chunk's lines, from 1. The last of a file has no end.
    pub(crate) fn lines_of(&self, chunk: usize) -> tantivy::Result<Range<usize>> {
        let lines = self.reader.fast_fields().u64("line")?;
        let line_of = |chunk: usize| lines.first(chunk as DocId).unwrap_or(1) as usize;
        let has_next = self.files[self.file_of[chunk] as usize].chunks.contains(&(chunk + 1));
        Ok(line_of(chunk)..if has_next { line_of(chunk + 1) } else { usize::MAX })
    }
}
