//! Turns an image from anywhere into one that every provider takes, or says why it is none.

#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::PathBuf;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};

const SOURCE_LIMIT: usize = 64 << 20;
const PIXEL_LIMIT: u64 = 100_000_000;
/// Enough for the most pixels, at four bytes each.
const MEMORY_LIMIT: u64 = 512 << 20;
/// What the strictest provider takes, however many images a request holds.
const LONGEST_SIDE: u32 = 2000;
const MOST_BYTES: usize = 3_500_000;
/// The last makes even noise fit.
const JPEG_QUALITIES: [u8; 2] = [85, 35];

pub enum Source {
    Bytes(Vec<u8>),
    DataUrl(String),
    File(PathBuf),
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Unreadable(#[from] io::Error),
    #[error("it is not a regular file")]
    NoFile,
    #[error("it is not a data URL in base64, such as data:image/png;base64,…, and windlass downloads no images")]
    NoDataUrl,
    #[error("it is larger than the limit of {} MiB", SOURCE_LIMIT >> 20)]
    TooManyBytes,
    #[error("it has {0}×{1} pixels, and the limit is 100 megapixels. Scale it down")]
    TooManyPixels(u32, u32),
    #[error("it is not a PNG, JPEG, GIF or WebP image")]
    UnknownFormat,
    #[error("it cannot be decoded: {0}")]
    Damaged(#[from] ImageError),
}

/// Returns a data URL. This can take seconds and much memory, so keep it off an async runtime's thread.
pub fn prepare(source: Source) -> Result<String, Error> {
    let bytes = source.into_bytes()?;
    if bytes.len() > SOURCE_LIMIT {
        return Err(Error::TooManyBytes);
    }
    let format = image::guess_format(&bytes).ok().filter(ImageFormat::reading_enabled).ok_or(Error::UnknownFormat)?;
    // Even one that will pass as it is: a damaged image in the history would fail every later request.
    let (mut image, orientation) = decode(&bytes, format)?;
    let is_too_wide = image.width().max(image.height()) > LONGEST_SIDE;
    // Providers refuse a GIF that moves, and ignore a camera's note of which way is up.
    let is_plain = format != ImageFormat::Gif && orientation == Orientation::NoTransforms;
    let (format, bytes) = if is_plain && !is_too_wide && bytes.len() <= MOST_BYTES {
        (format, Cow::from(&bytes))
    } else {
        if is_too_wide {
            image = image.thumbnail(LONGEST_SIDE, LONGEST_SIDE);
        }
        image.apply_orientation(orientation);
        encode(image, format).map(|(format, bytes)| (format, bytes.into()))?
    };
    let mut url = format!("data:{};base64,", format.to_mime_type());
    BASE64_STANDARD.encode_string(bytes, &mut url);
    Ok(url)
}

impl Source {
    fn into_bytes(self) -> Result<Vec<u8>, Error> {
        match self {
            Self::Bytes(bytes) => Ok(bytes),
            Self::DataUrl(url) => {
                let (_, data) =
                    url.strip_prefix("data:").and_then(|it| it.split_once(";base64,")).ok_or(Error::NoDataUrl)?;
                let digits: Vec<u8> =
                    data.bytes().filter(|byte| !byte.is_ascii_whitespace() && *byte != b'=').collect();
                BASE64_STANDARD_NO_PAD.decode(digits).map_err(|_| Error::NoDataUrl)
            }
            // Opening a pipe would wait for its writer.
            Self::File(path) if !path.metadata()?.is_file() => Err(Error::NoFile),
            Self::File(path) => {
                let mut bytes = Vec::new();
                File::open(path)?.take(SOURCE_LIMIT as u64 + 1).read_to_end(&mut bytes)?;
                Ok(bytes)
            }
        }
    }
}

fn decode(bytes: &[u8], format: ImageFormat) -> Result<(DynamicImage, Orientation), Error> {
    let mut limits = Limits::default();
    limits.max_alloc = Some(MEMORY_LIMIT);
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits.clone());
    let mut decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > PIXEL_LIMIT {
        return Err(Error::TooManyPixels(width, height));
    }
    if width == 0 || height == 0 {
        return Err(Error::UnknownFormat);
    }
    limits.reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    Ok((DynamicImage::from_decoder(decoder)?, orientation))
}

/// Without loss if it came so and fits, since most such images are of text.
fn encode(image: DynamicImage, original: ImageFormat) -> Result<(ImageFormat, Vec<u8>), Error> {
    let mut bytes = Vec::new();
    if original != ImageFormat::Jpeg {
        image.write_with_encoder(PngEncoder::new(&mut bytes))?;
        if bytes.len() <= MOST_BYTES {
            return Ok((ImageFormat::Png, bytes));
        }
    }
    let opaque = image.into_rgb8();
    for quality in JPEG_QUALITIES {
        bytes.clear();
        opaque.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, quality))?;
        if bytes.len() <= MOST_BYTES {
            break;
        }
    }
    Ok((ImageFormat::Jpeg, bytes))
}
