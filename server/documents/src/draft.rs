//! What a document gathers while it is written: its pictures, and remarks on what it could not take.

use std::rc::Rc;

use anyhow::ensure;

use crate::pictures::Picture;

const MAX_PICTURES: usize = 200;
const MAX_REMARKS: usize = 20;

/// Gives the bytes of the file that a document names as a picture.
pub type Loader<'a> = &'a dyn Fn(&str) -> anyhow::Result<Vec<u8>>;

pub(crate) struct Draft<'a> {
    load: Loader<'a>,
    pub(crate) pictures: Vec<Rc<Picture>>,
    remarks: Vec<String>,
}

impl<'a> Draft<'a> {
    pub(crate) fn new(load: Loader<'a>) -> Self {
        Self { load, pictures: Vec::new(), remarks: Vec::new() }
    }

    /// `None`, with a remark, if it cannot be had.
    pub(crate) fn picture(&mut self, address: &str, description: &str) -> Option<Rc<Picture>> {
        match self.loaded(address, description).map(Rc::new) {
            Ok(picture) => {
                self.pictures.push(Rc::clone(&picture));
                Some(picture)
            }
            Err(error) => {
                self.leave_out(address, &format!("{error:#}"));
                None
            }
        }
    }

    fn loaded(&self, address: &str, description: &str) -> anyhow::Result<Picture> {
        ensure!(!address.contains("://") && !address.starts_with("data:"), "only a file can be a picture");
        ensure!(self.pictures.len() < MAX_PICTURES, "a document takes {MAX_PICTURES}");
        Picture::new(self.pictures.len() + 1, description, &(self.load)(address)?)
    }

    pub(crate) fn leave_out(&mut self, address: &str, why: &str) {
        self.remark(format!("The picture {} is left out: {why}.", &address[..address.floor_char_boundary(200)]));
    }

    pub(crate) fn remark(&mut self, text: String) {
        if !self.remarks.contains(&text) {
            self.remarks.push(text);
        }
    }

    pub(crate) fn into_remarks(mut self) -> Vec<String> {
        let more = self.remarks.len().saturating_sub(MAX_REMARKS);
        self.remarks.truncate(MAX_REMARKS);
        self.remarks.extend((more > 0).then(|| format!("There are {more} more such remarks.")));
        self.remarks
    }
}
