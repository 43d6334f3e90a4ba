//! Textures from and to PNG files. Values are taken as they are, with no gamma.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::Path;

use trommel::graph::Image;

/// That of a texture. Checking it here refuses a huge picture before it is decoded.
const LARGEST_SIDE: u32 = 8192;

pub fn read(path: &Path) -> Result<Image, Box<dyn std::error::Error>> {
    let mut decoder = png::Decoder::new(BufReader::new(File::open(path)?));
    decoder.set_transformations(png::Transformations::EXPAND | png::Transformations::ALPHA);
    let mut reader = decoder.read_info()?;
    let (width, height) = reader.info().size();
    let (colour, depth) = reader.output_color_type();
    let size = reader.output_buffer_size().filter(|_| width.max(height) <= LARGEST_SIDE);
    let mut bytes = vec![0; size.ok_or(format!("it is {width} x {height}, and a side may be {LARGEST_SIDE} at most"))?];
    reader.next_frame(&mut bytes)?;
    let sample_bytes = depth as usize / 8;
    let samples = colour.samples();
    // Grey and alpha, or else red, green, blue and alpha.
    let places = if samples == 2 { [0, 0, 0, 1] } else { [0, 1, 2, 3] };
    // Repeating the byte of an 8-bit sample scales it to 16 bits exactly.
    let value =
        |sample: &[u8]| f32::from(u16::from_be_bytes([sample[0], sample[sample_bytes - 1]])) / f32::from(u16::MAX);
    let texel = |pixel: &[u8]| places.map(|place| value(&pixel[place * sample_bytes..]));
    Ok(Image { width, height, texels: bytes.chunks(samples * sample_bytes).map(texel).collect() })
}

pub fn write(image: &Image, out: impl Write) -> io::Result<()> {
    let mut encoder = png::Encoder::new(out, image.width, image.height);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&image.to_bytes())?;
    Ok(writer.finish()?)
}
