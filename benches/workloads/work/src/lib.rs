//! Six jobs, each written as the documentation of its crate suggests. All take bytes and return bytes.

use std::io::Write;
use std::sync::LazyLock;

use image::imageops::{self, FilterType};
pub use regex::Regex;
use sha2::{Digest, Sha256};

const PAGE: &str = "
<table>{% for row in rows %}
  <tr class='{{ loop.cycle('odd', 'even') }}'>
    <td>{{ row.id }}</td><td>{{ row.label | title }}</td>
    <td>{% if row.weight > 20 %}{{ row.weight | round(1) }} kg{% else %}light{% endif %}</td>
  </tr>{% endfor %}
</table>";

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).expect("it is text")
}

pub fn markdown(input: &[u8]) -> Vec<u8> {
    let mut html = String::new();
    let parser = pulldown_cmark::Parser::new_ext(text(input), pulldown_cmark::Options::ENABLE_TABLES);
    pulldown_cmark::html::push_html(&mut html, parser);
    html.into()
}

/// For mail addresses, URLs and numbers with a unit.
pub fn patterns() -> [Regex; 3] {
    [r"[\w.+-]+@[\w-]+\.[\w.]+", r"https?://[^\s)`]+", r"\d[\d,.]* ?(?:[KMG]iB|m?s)"]
        .map(|pattern| Regex::new(pattern).expect("it is valid"))
}

/// All matches, one on each line.
pub fn matches(patterns: &[Regex], input: &[u8]) -> Vec<u8> {
    let input = text(input);
    let found = patterns.iter().flat_map(|pattern| pattern.find_iter(input));
    Vec::from_iter(found.map(|found| found.as_str())).join("\n").into()
}

/// It compiles the patterns in an instance's first call.
pub fn search(input: &[u8]) -> Vec<u8> {
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(patterns);
    matches(&*PATTERNS, input)
}

pub fn compress(input: &[u8]) -> Vec<u8> {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    gzip.write_all(input).and_then(|()| gzip.finish()).expect("it writes to memory")
}

pub fn hash(input: &[u8]) -> Vec<u8> {
    Sha256::digest(input).to_vec()
}

/// From 512 by 512 pixels of RGB to 200 by 200.
pub fn resize(input: &[u8]) -> Vec<u8> {
    let image = image::RgbImage::from_raw(512, 512, input.into()).expect("it has that size");
    imageops::resize(&image, 200, 200, FilterType::Lanczos3).into_raw()
}

/// From a JSON array to an HTML table.
pub fn render(input: &[u8]) -> Vec<u8> {
    let rows: minijinja::Value = serde_json::from_slice(input).expect("it is JSON");
    let page = minijinja::Environment::new().render_named_str("page.html", PAGE, minijinja::context! { rows });
    page.expect("the template is valid").into()
}
