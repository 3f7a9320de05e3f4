use super::*;

const FORMATS: [ImageFormat; 4] = [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::Gif, ImageFormat::WebP];

fn blank(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    DynamicImage::new_rgb8(width, height).write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

fn prepared(bytes: Vec<u8>) -> Vec<u8> {
    Source::DataUrl(prepare(Source::Bytes(bytes)).unwrap()).into_bytes().unwrap()
}

fn size(bytes: &[u8]) -> (u32, u32) {
    image::load_from_memory(bytes).unwrap().into_rgb8().dimensions()
}

#[test]
fn a_small_image_passes_untouched_unless_it_is_a_gif() {
    for format in FORMATS {
        let original = blank(8, 4, format);
        assert_eq!(prepared(original.clone()) == original, format != ImageFormat::Gif, "{format:?}");
    }
}

#[test]
fn a_wide_image_keeps_its_shape() {
    for format in FORMATS {
        assert_eq!(size(&prepared(blank(4000, 8, format))), (2000, 4), "{format:?}");
    }
    assert_eq!(size(&prepared(blank(1, 9000, ImageFormat::Png))), (1, 2000));
}

#[test]
fn a_photo_is_turned_upright() {
    let exif = b"\xff\xe1\0\x22Exif\0\0MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let mut photo = blank(8, 4, ImageFormat::Jpeg);
    photo.splice(2..2, *exif);
    assert_eq!(size(&prepared(photo)), (4, 8));
}

#[test]
fn too_many_pixels_are_refused_from_the_header() {
    let mut gif = blank(1, 1, ImageFormat::Gif);
    gif[6..10].copy_from_slice(&[0x11, 0x27, 0x10, 0x27]);
    assert!(matches!(prepare(Source::Bytes(gif)), Err(Error::TooManyPixels(10_001, 10_000))));
}

#[test]
fn what_is_no_whole_image_is_refused() {
    let png = blank(64, 64, ImageFormat::Png);
    assert!(matches!(prepare(Source::Bytes(png[..png.len() / 2].into())), Err(Error::Damaged(_))));
    assert!(matches!(prepare(Source::Bytes(b"BM a bitmap".into())), Err(Error::UnknownFormat)));
    assert!(matches!(prepare(Source::File("/dev/zero".into())), Err(Error::NoFile)));
    for url in ["https://example.invalid/a.png", "data:image/png,abc", "data:image/png;base64,!"] {
        assert!(matches!(prepare(Source::DataUrl(url.into())), Err(Error::NoDataUrl)), "{url}");
    }
}
