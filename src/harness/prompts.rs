//! Builds a job's prompts from arguments, piped input and files, in the form that Pi's command line gives them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Serialize;

use crate::base::error::{Error, Result};
use crate::base::{limits, paths, text};

#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename = "image", rename_all = "camelCase")]
pub struct Image {
    mime_type: &'static str,
    data: String,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Prompt {
    pub message: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

/// The input and the files go in front of the first message.
pub fn build(messages: Vec<String>, input: &str, files: &[String], home: &Path) -> Result<Vec<Prompt>> {
    let mut first = Prompt { message: input.trim().to_owned(), images: Vec::new() };
    for file in files {
        attach(&paths::expand(file.as_ref(), home), &mut first)?;
    }
    let mut messages = messages.into_iter();
    first.message.extend(messages.next());
    let rest = messages.map(|message| Prompt { message, images: Vec::new() });
    let prompts: Vec<_> =
        Some(first).filter(|first| !first.message.is_empty()).into_iter().chain(rest).collect();
    match prompts.iter().all(|prompt| prompt.message.trim().is_empty()) {
        true => Err(Error::usage("there is no prompt").hint("Give it as an argument, or pipe it in.")),
        false => Ok(prompts),
    }
}

fn attach(path: &Path, prompt: &mut Prompt) -> Result<()> {
    let (mut bytes, name) = (Vec::new(), path.display());
    let most = limits::REQUEST_BYTES as u64 + 1;
    File::open(path).and_then(|file| file.take(most).read_to_end(&mut bytes)).map_err(|error| match error
        .kind()
    {
        io::ErrorKind::NotFound => Error::failed(format!("File not found: {name}")),
        _ => Error::failed(format!("Could not read file {name}: {error}")),
    })?;
    if let Some(mime_type) = image_type(&bytes) {
        prompt.images.push(Image { mime_type, data: BASE64_STANDARD.encode(&bytes) });
        prompt.message += &format!("<file name=\"{name}\"></file>\n");
    } else if !bytes.is_empty() {
        let content = String::from_utf8_lossy(&bytes);
        prompt.message += &format!("<file name=\"{name}\">\n{}\n</file>\n", text::without_bom(&content));
    }
    Ok(())
}

fn image_type(bytes: &[u8]) -> Option<&'static str> {
    let has = |offset: usize, mark: &[u8]| bytes.get(offset..).is_some_and(|rest| rest.starts_with(mark));
    let signatures = [
        ("image/png", has(0, b"\x89PNG\r\n\x1a\n")),
        ("image/jpeg", has(0, b"\xff\xd8\xff")),
        ("image/gif", has(0, b"GIF87a") || has(0, b"GIF89a")),
        ("image/webp", has(0, b"RIFF") && has(8, b"WEBP")),
        // The size of its header has three zero bytes, which text that starts with "BM" has not.
        ("image/bmp", has(0, b"BM") && has(15, &[0; 3])),
    ];
    signatures.into_iter().find_map(|(mime_type, fits)| fits.then_some(mime_type))
}
