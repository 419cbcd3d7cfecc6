//! Makes an image one that every provider takes.

use base64::{Engine, prelude::BASE64_STANDARD};
use pairls_images::{ImageFormat, ImageResult, decode_within, guess_format, jpeg, png, size};

use crate::Image;

/// The strictest provider takes 5 MB of base64.
const MAX_BYTES: usize = 3_750_000;
/// Models see no more than this, and some providers refuse more in a chat with many images.
const MAX_SIDE: u32 = 2_000;
const JPEG_QUALITY: u8 = 80;
const TAKEN: [ImageFormat; 4] = [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::Gif, ImageFormat::WebP];

impl Image {
    /// Shrinks or converts it if need be. `None` if the bytes are no image, and an error if it cannot be read.
    pub fn new(bytes: &[u8]) -> Option<Result<Self, String>> {
        let format = guess_format(bytes)
            .ok()
            .filter(|format| TAKEN.contains(format) || !format.reading_enabled() || size(bytes, *format).is_some());
        let is_heic = bytes.get(4..10).is_some_and(|mark| mark == b"ftyphe" || mark == b"ftypmi");
        let Some(format) = format.filter(ImageFormat::reading_enabled) else {
            return (is_heic || format == Some(ImageFormat::Avif))
                .then(|| Err("it is in a format that models cannot read".to_owned()));
        };
        let fits =
            bytes.len() <= MAX_BYTES && size(bytes, format).is_none_or(|(width, height)| width.max(height) <= MAX_SIDE);
        Some(match fits && TAKEN.contains(&format) {
            true => Ok(Self::of(format, bytes)),
            false => shrunk(bytes, format).map_err(|error| format!("it cannot be shrunk: {error}")),
        })
    }

    fn of(format: ImageFormat, bytes: &[u8]) -> Self {
        Self { media_type: format.to_mime_type().to_owned(), base64: BASE64_STANDARD.encode(bytes) }
    }

    pub(crate) fn url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}

fn shrunk(bytes: &[u8], format: ImageFormat) -> ImageResult<Image> {
    let image = decode_within(bytes, format, MAX_SIDE)?;
    // PNG keeps a screenshot's text sharp.
    let lossless = (format != ImageFormat::Jpeg).then(|| png(&image)).transpose()?;
    Ok(match lossless.filter(|encoded| encoded.len() <= MAX_BYTES) {
        Some(encoded) => Image::of(ImageFormat::Png, &encoded),
        None => Image::of(ImageFormat::Jpeg, &jpeg(&image, JPEG_QUALITY)?),
    })
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use pairls_images::{DynamicImage, RgbImage};

    use super::*;

    /// The media type and the size that noise of this size is sent with.
    fn sent(width: u32, height: u32, format: ImageFormat) -> (String, (u32, u32)) {
        let (mut pixels, mut bytes) = (vec![0; 3 * (width * height) as usize], Vec::new());
        fastrand::Rng::with_seed(7).fill(&mut pixels);
        DynamicImage::from(RgbImage::from_raw(width, height, pixels).unwrap())
            .write_to(Cursor::new(&mut bytes), format)
            .unwrap();
        let image = Image::new(&bytes).unwrap().unwrap();
        let bytes = BASE64_STANDARD.decode(image.base64).unwrap();
        assert!(bytes.len() <= MAX_BYTES);
        (image.media_type, size(&bytes, guess_format(&bytes).unwrap()).unwrap())
    }

    #[test]
    fn what_is_too_heavy_too_wide_or_foreign_is_made_to_fit() {
        assert_eq!(sent(1450, 1400, ImageFormat::Png), ("image/jpeg".to_owned(), (1450, 1400)));
        assert_eq!(sent(9000, 18, ImageFormat::Png), ("image/png".to_owned(), (2000, 4)));
        assert_eq!(sent(8, 8, ImageFormat::Bmp), ("image/png".to_owned(), (8, 8)));
    }

    #[test]
    fn what_only_starts_like_an_image_is_none() {
        assert_eq!(Image::new(b"BM\0 is no bitmap"), None);
        assert!(Image::new(b"\0\0\0\x18ftypheic\0\0\0\0").unwrap().is_err());
    }
}
