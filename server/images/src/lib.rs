//! Decodes, shrinks and encodes images. It knows nothing of models or documents.
//!
//! The codecs are generic, so every crate that called them would hold a copy of each.

use std::io::Cursor;

pub use image::{DynamicImage, ImageFormat, ImageResult, Rgb, RgbImage, guess_format};
use image::{
    ImageDecoder, ImageReader,
    codecs::{jpeg::JpegEncoder, png::PngEncoder},
};

fn reader(bytes: &[u8], format: ImageFormat) -> ImageReader<Cursor<&[u8]>> {
    ImageReader::with_format(Cursor::new(bytes), format)
}

/// The width and height, from the header alone.
pub fn size(bytes: &[u8], format: ImageFormat) -> Option<(u32, u32)> {
    reader(bytes, format).into_dimensions().ok()
}

/// It refuses what would take over 512 MiB.
pub fn decode(bytes: &[u8], format: ImageFormat) -> ImageResult<DynamicImage> {
    reader(bytes, format).decode()
}

/// Shrinks it to `max_side`, and turns it upright, since encoding it again loses a camera's note of which way is up.
pub fn decode_within(bytes: &[u8], format: ImageFormat, max_side: u32) -> ImageResult<DynamicImage> {
    let mut image = decode(bytes, format)?;
    if image.width().max(image.height()) > max_side {
        image = image.thumbnail(max_side, max_side);
    }
    image.apply_orientation(reader(bytes, format).into_decoder()?.orientation()?);
    Ok(image)
}

/// In RGBA.
pub fn png(image: &DynamicImage) -> ImageResult<Vec<u8>> {
    let mut bytes = Vec::new();
    image.to_rgba8().write_with_encoder(PngEncoder::new(&mut bytes))?;
    Ok(bytes)
}

/// In RGB.
pub fn jpeg(image: &DynamicImage, quality: u8) -> ImageResult<Vec<u8>> {
    let mut bytes = Vec::new();
    JpegEncoder::new_with_quality(&mut bytes, quality).encode_image(&image.to_rgb8())?;
    Ok(bytes)
}
