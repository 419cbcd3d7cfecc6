//! The pictures of a new document, in the two forms that every format takes.

use pairls_images::{ImageFormat, decode_within, guess_format, jpeg, png};

/// Across a page, this is about 300 dots to the inch.
const MAX_SIDE: u32 = 2_400;
const JPEG_QUALITY: u8 = 90;
/// A pixel is a ninety-sixth of an inch.
const POINTS_PER_PIXEL: f32 = 0.75;

pub(crate) struct Picture {
    /// From 1, among those of its document.
    pub(crate) number: usize,
    pub(crate) description: String,
    /// A JPEG in RGB, or else a PNG.
    pub(crate) bytes: Vec<u8>,
    pub(crate) is_jpeg: bool,
    pub(crate) pixels: (u32, u32),
}

impl Picture {
    /// It is encoded afresh, which turns a photograph upright and leaves out where it was taken.
    pub(crate) fn new(number: usize, description: &str, bytes: &[u8]) -> anyhow::Result<Self> {
        let Some(format) = guess_format(bytes).ok().filter(ImageFormat::reading_enabled) else {
            anyhow::bail!("it is no PNG, JPEG, GIF, WebP, BMP or TIFF");
        };
        let (image, is_jpeg) = (decode_within(bytes, format, MAX_SIDE)?, format == ImageFormat::Jpeg);
        let bytes = if is_jpeg { jpeg(&image, JPEG_QUALITY)? } else { png(&image)? };
        let pixels = (image.width(), image.height());
        Ok(Self { number, description: description.to_owned(), bytes, is_jpeg, pixels })
    }

    pub(crate) fn extension(&self) -> &'static str {
        if self.is_jpeg { "jpeg" } else { "png" }
    }

    /// Within a package, from its top.
    pub(crate) fn path(&self) -> String {
        format!("Pictures/{}.{}", self.number, self.extension())
    }

    /// Its size in points, shrunk if need be to fit the room.
    pub(crate) fn size_within(&self, room: (f32, f32)) -> (f32, f32) {
        let (width, height) = (self.pixels.0 as f32, self.pixels.1 as f32);
        let scale = POINTS_PER_PIXEL.min(room.0 / width).min(room.1 / height);
        (width * scale, height * scale)
    }
}
